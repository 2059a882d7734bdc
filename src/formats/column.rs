//! One column of plain rows: what its values showed, the type settled for it, and what to say of that.

use std::collections::BTreeMap;

use super::ImportOptions;
use super::infer::{Conversion, Evidence, Interpretation, is_placeholder};
use crate::model::text::{clipped, counted};
use crate::model::{Field, KEY, Name, PropertyStats, Type, Value, WriteLimits};
use crate::query::Literal;

pub struct Column {
    pub path: Name,
    pub evidence: Evidence,
    conversion: Conversion,
    /// By a flag, or by the file's row of types.
    pub named_type: Option<Type>,
    /// JSON's own types, apart from strings.
    pub native: BTreeMap<Type, u64>,
    strings: u64,
    long_texts: u64,
    pub is_list: bool,
    separator: Option<String>,
    pub unindexed: bool,
}

/// What the flags, the other columns and the workspace say of how to read one.
pub struct Hints<'a> {
    /// These only break a tie.
    pub ruled_out: &'a [Interpretation],
    pub excluded: &'a [Interpretation],
    pub stored: Option<Type>,
}

/// Whether `path` is `outer`, or a property inside it.
pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Column {
    pub fn new(path: &str, evidence: fn() -> Evidence, options: &ImportOptions) -> Self {
        let separator =
            options.lists.iter().find(|(name, _)| name == path).map(|(_, it)| it.clone());
        Self {
            path: path.into(),
            evidence: if separator.is_some() { Evidence::default() } else { evidence() },
            conversion: Conversion { to: Type::String, reading: None },
            named_type: options.types.iter().find(|(name, _)| name == path).map(|(_, to)| *to),
            native: BTreeMap::new(),
            strings: 0,
            long_texts: 0,
            is_list: separator.is_some(),
            separator,
            unindexed: options.unindexed.iter().any(|name| is_within(path, name)),
        }
    }

    fn parts<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> + use<'t> {
        let split = self
            .separator
            .as_ref()
            .map(|separator| text.split(separator.as_str()).map(str::trim).collect::<Vec<_>>());
        let whole = split.is_none().then_some(text);
        whole.into_iter().chain(split.into_iter().flatten().filter(|part| !part.is_empty()))
    }

    pub fn observe_text(&mut self, text: &str, line: u64) {
        match self.separator {
            None => self.observe_part(text, line),
            Some(_) => self.parts(text).for_each(|part| self.observe_part(part, line)),
        }
    }

    fn observe_part(&mut self, part: &str, line: u64) {
        self.strings += 1;
        self.long_texts += u64::from(part.len() > WriteLimits::TODAY.indexed_value_bytes);
        let part = part.trim();
        if !part.is_empty() {
            self.evidence.observe(part, line);
        }
    }

    pub fn field(&self, value: Value) -> Field {
        let fits = WriteLimits::TODAY.check_value("", &value).is_ok();
        Field { indexed: fits && !self.unindexed, ..value.into() }
    }

    /// `None` if the text stands for no value.
    fn convert_one(&self, text: &str) -> Result<Option<Field>, String> {
        let to = self.conversion.to;
        if to != Type::String && (text.trim().is_empty() || is_placeholder(text.trim())) {
            return Ok(None);
        }
        let value = self
            .conversion
            .apply(text)
            .ok_or_else(|| format!("{}: {text:?} is not of type {to}", self.path))?;
        Ok(Some(self.field(value)))
    }

    pub fn convert(&self, text: &str) -> Result<Option<Field>, String> {
        if self.separator.is_none() {
            return self.convert_one(text);
        }
        let elements = self.parts(text).filter_map(|part| self.convert_one(part).transpose());
        Ok(Some(Value::List(elements.collect::<Result<_, _>>()?).into()))
    }

    /// Whether JSON's integers become doubles, to be like the others.
    pub fn widens(&self) -> bool {
        [Type::Integer, Type::Double].iter().all(|of| self.native.contains_key(of))
    }

    pub fn types(&self) -> Vec<String> {
        let native = self.native.keys().filter(|of| {
            (self.named_type.is_none() || **of == Type::Null)
                && !(**of == Type::Integer && self.widens())
        });
        let converted =
            (self.strings > 0 || self.named_type.is_some()).then_some(&self.conversion.to);
        converted.into_iter().chain(native.rev()).map(Type::to_string).collect()
    }

    /// Keeps it out of the indexes if the stored property is, and says where it differs from that.
    pub fn follow(&mut self, stored: &PropertyStats) -> Option<String> {
        if stored.lists == stored.entities && !stored.derived && !self.is_list {
            return Some(format!(
                "the stored values are lists, and these are not; --list {} splits text",
                self.path
            ));
        }
        let follows = stored.indexed == 0 && !self.unindexed;
        self.unindexed |= follows;
        follows.then(|| "stored unindexed, as the values already there are".to_owned())
    }

    /// Chooses its type, and returns the notes on that. The error is a line and a cause.
    pub fn settle(
        &mut self,
        options: &ImportOptions,
        hints: &Hints<'_>,
    ) -> Result<Vec<String>, (u64, String)> {
        let inferred = self.evidence.conclude(hints.ruled_out, hints.excluded);
        self.conversion = match (self.named_type, hints.stored) {
            (Some(to @ Type::Timestamp), _) => Conversion {
                to,
                reading: inferred?.reading.or(options.dates.map(Interpretation::Date)),
            },
            (Some(to @ (Type::Integer | Type::Double)), _) => Conversion { to, ..inferred? },
            (Some(to), _) | (None, Some(to @ Type::String)) => Conversion { to, reading: None },
            (None, Some(to @ Type::Double))
                if inferred.as_ref().is_ok_and(|it| it.to == Type::Integer) =>
            {
                Conversion { to, ..inferred? }
            }
            (None, _) => inferred?,
        };
        if hints.stored == Some(Type::Double) && self.native.contains_key(&Type::Integer) {
            self.native.entry(Type::Double).or_default();
        }
        let rounds =
            self.named_type.is_none() && (self.conversion.to == Type::Double || self.widens());
        if let Some((line, text)) = self.evidence.too_precise.as_ref().filter(|_| rounds) {
            let flags = format!("--type {0}=double or --type {0}=string", self.path);
            return Err((
                *line,
                format!("{text} would be rounded to fit a column of doubles; pass {flags}"),
            ));
        }
        let notes = [
            self.why_strings().filter(|_| hints.stored != Some(Type::String)),
            self.guess(options),
            self.conflict(hints.stored),
        ];
        Ok(notes.into_iter().flatten().chain(self.lesser_notes()).collect())
    }

    fn why_strings(&self) -> Option<String> {
        match self.evidence.spoiler() {
            _ if self.conversion.to != Type::String || self.named_type.is_some() || is_within(&self.path, KEY) => None,
            Some((line, text)) => Some(format!("kept as strings because of {:?} on line {line}", clipped(text, 40))),
            None if self.evidence.looks_like_dates() => {
                Some(format!("these may be dates, but are kept as strings; if so, pass --type {}=timestamp with --dates", self.path))
            }
            None => self.evidence.looks_numeric().then(|| {
                "these look like numbers, but have leading zeros, quotes or units, so they are kept as strings".to_owned()
            }),
        }
    }

    /// Where only another column told how to read this one. A point that starts decimals surprises nobody.
    fn guess(&self, options: &ImportOptions) -> Option<String> {
        let text = self.evidence.doubt()?;
        let flag = match self.conversion.reading? {
            Interpretation::Number('.') if !text.contains(',') => return None,
            Interpretation::Number(_) if options.decimal.is_none() => "--decimal",
            Interpretation::Date(_) if options.dates.is_none() => "--dates",
            _ => return None,
        };
        let value = self.conversion.apply(text)?;
        Some(format!(
            "read {text} as {}, to agree with the other columns; {flag} or --type says otherwise",
            Literal(&value)
        ))
    }

    fn conflict(&self, stored: Option<Type>) -> Option<String> {
        let stored = stored.filter(|of| *of != Type::Null)?.to_string();
        let read = self.types().into_iter().find(|name| name != "null" && *name != stored)?;
        Some(format!(
            "read as {read}s, but the stored values are {stored}s, and a filter sees one type at a time; --type {}=TYPE sets it",
            self.path
        ))
    }

    fn lesser_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.conversion.to != Type::String && self.evidence.placeholders > 0 {
            notes.push(format!(
                "{} such as NA or - read as missing",
                counted(self.evidence.placeholders, "value")
            ));
        }
        if self.long_texts > 0 && !self.unindexed {
            notes.push(format!(
                "{} over 1,500 bytes stored unindexed",
                counted(self.long_texts, "value")
            ));
        }
        if self.types().iter().filter(|name| *name != "null").count() > 1 {
            notes.push(format!(
                "mixes types, and a filter sees one at a time; --type {}=TYPE makes them one",
                self.path
            ));
        }
        notes
    }
}
