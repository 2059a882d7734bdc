//! One column of plain rows: what its values showed, the type settled for it, and what to say of that.
//!
//! A column meets two sorts of value. Text has to be inferred, and all of a column's text becomes
//! one type. A typed value, such as a number in JSON or any value in dslens's own export, keeps its
//! type unless a flag names another.

use std::collections::BTreeSet;

use super::ImportOptions;
use super::infer::{Ambiguity, Conversion, Evidence, Interpretation, TypeEvidence, is_placeholder};
use super::write::{cell_text, exact_cell};
use crate::model::text::{clipped, counted};
use crate::model::{Field, KEY, Name, PropertyStats, Type, Value, WriteLimits};
use crate::query::Literal;

pub struct PlainColumn {
    pub path: Name,
    pub evidence: Evidence,
    conversion: Conversion,
    /// The type that a flag, or the file's row of types, gives it.
    pub named_type: Option<Type>,
    /// The types of its typed values.
    pub value_types: BTreeSet<Type>,
    /// Whether it is as dslens exported it, so that each value's spelling gives its own type.
    pub is_verbatim: bool,
    /// The types that its texts have while it is verbatim.
    spelt_types: BTreeSet<Type>,
    has_text: bool,
    long_texts: u64,
    pub is_list: bool,
    /// What `--list` splits its text at.
    separator: Option<String>,
    pub is_unindexed: bool,
}

/// What the flags, the other columns and the workspace say of how to read one column.
pub struct Hints<'a> {
    /// These readings lose a tie.
    pub disfavoured: &'a [Interpretation],
    /// These readings are never used.
    pub excluded: &'a [Interpretation],
    /// The main type of the values that are stored already.
    pub stored: Option<Type>,
}

/// Whether `path` is `outer`, or a property inside it.
pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl PlainColumn {
    pub fn new(path: &str, evidence: Evidence, options: &ImportOptions) -> Self {
        let list_flag = options.lists.iter().find(|(name, _)| name == path);
        let type_flag = options.types.iter().find(|(name, _)| name == path);
        Self {
            path: path.into(),
            // The parts of a split string may be numbers, even in JSON.
            evidence: if list_flag.is_some() { Evidence::of_cells() } else { evidence },
            conversion: Conversion::standard(Type::String),
            named_type: type_flag.map(|(_, to)| *to),
            value_types: BTreeSet::new(),
            is_verbatim: false,
            spelt_types: BTreeSet::new(),
            has_text: false,
            long_texts: 0,
            is_list: list_flag.is_some(),
            separator: list_flag.map(|(_, separator)| separator.clone()),
            is_unindexed: options.unindexed.iter().any(|name| is_within(path, name)),
        }
    }

    /// Whether a flag says how to read it, in which case its typed values count as text.
    pub fn is_overridden(&self) -> bool {
        self.named_type.is_some() || self.separator.is_some()
    }

    pub fn observe_text(&mut self, text: &str, line: u64) {
        if self.is_verbatim {
            self.observe_spelling(text);
        }
        // The separator is taken out for the loop, which needs to borrow all of `self`.
        let Some(separator) = self.separator.take() else {
            self.observe_element(text, line);
            return;
        };
        for element in split_list(text, &separator) {
            self.observe_element(element, line);
        }
        self.separator = Some(separator);
    }

    /// Notes the type that an exported cell's spelling gives it, or ends the verbatim reading if
    /// the spelling is not an export's.
    fn observe_spelling(&mut self, text: &str) {
        if let Some(value) = exact_cell::bare_value(text) {
            self.spelt_types.insert(value.type_of());
        } else if exact_cell::needs_quotes(text) {
            // An export would not have written this, so someone has edited the column.
            self.is_verbatim = false;
        } else {
            self.spelt_types.insert(Type::String);
        }
    }

    fn observe_element(&mut self, text: &str, line: u64) {
        self.has_text = true;
        self.count_if_long(text);
        let trimmed = text.trim();
        if !trimmed.is_empty() {
            self.evidence.observe(trimmed, line);
        }
    }

    pub fn observe_value(&mut self, value: &Value, line: u64) {
        if self.is_overridden() && *value != Value::Null {
            self.observe_text(&cell_text(value), line);
            return;
        }
        self.value_types.insert(value.type_of());
        match value {
            Value::Text(text) => self.count_if_long(text),
            Value::Int(integer) => self.evidence.observe_integer(Some(*integer), integer, line),
            _ => {}
        }
    }

    fn count_if_long(&mut self, text: &str) {
        if text.len() > WriteLimits::TODAY.indexed_value_bytes {
            self.long_texts += 1;
        }
    }

    /// Keeps the column out of the indexes if the stored property is. Returns a note on that, or on
    /// a difference from the stored property that it cannot mend.
    pub fn follow(&mut self, stored: &PropertyStats) -> Option<String> {
        if stored.lists == stored.entities && !stored.derived && !self.is_list {
            let path = &self.path;
            return Some(format!(
                "the stored values are lists, and these are not; --list {path} splits text"
            ));
        }
        if stored.indexed == 0 && !self.is_unindexed {
            self.is_unindexed = true;
            return Some("stored unindexed, as the values already there are".to_owned());
        }
        None
    }

    /// Chooses the column's type, and returns the notes on that.
    pub fn settle(
        &mut self,
        options: &ImportOptions,
        hints: &Hints<'_>,
    ) -> Result<Vec<String>, Ambiguity> {
        let mut notes = Vec::new();
        if !self.is_verbatim {
            self.conversion = self.choose_conversion(options, hints)?;
            // With doubles among its types, the column widens its integers to match those stored.
            if hints.stored == Some(Type::Double) && self.value_types.contains(&Type::Integer) {
                self.value_types.insert(Type::Double);
            }
            self.check_rounding()?;

            // Strings need no explanation where the stored values are strings too.
            if hints.stored != Some(Type::String) {
                notes.extend(self.why_strings());
            }
            notes.extend(self.guess(options));
        }
        notes.extend(self.conflict(hints.stored));
        notes.extend(self.lesser_notes());
        Ok(notes)
    }

    /// A named type wins, then stored strings or a sign of codes, and then the evidence.
    fn choose_conversion(
        &self,
        options: &ImportOptions,
        hints: &Hints<'_>,
    ) -> Result<Conversion, Ambiguity> {
        // An ambiguity is an error only on the paths that use what was inferred.
        let inferred = self.evidence.conclude(hints.disfavoured, hints.excluded);
        match self.named_type {
            Some(to @ Type::Timestamp) => {
                let reading = inferred?.reading.or(options.dates.map(Interpretation::Date));
                return Ok(Conversion { to, reading });
            }
            Some(to @ (Type::Integer | Type::Double)) => return Ok(Conversion { to, ..inferred? }),
            Some(to) => return Ok(Conversion::standard(to)),
            None => {}
        }

        if hints.stored == Some(Type::String) || self.evidence.code(&self.path).is_some() {
            return Ok(Conversion::standard(Type::String));
        }
        let mut conversion = inferred?;
        if hints.stored == Some(Type::Double) && conversion.to == Type::Integer {
            conversion.to = Type::Double;
        }
        Ok(conversion)
    }

    /// Refuses to turn an integer into a double that would round it, unless the type was named.
    fn check_rounding(&self) -> Result<(), Ambiguity> {
        let becomes_doubles = self.conversion.to == Type::Double || self.widens();
        if becomes_doubles
            && self.named_type.is_none()
            && let Some(TypeEvidence { text, line }) = &self.evidence.too_precise
        {
            let flags = format!("--type {0}=double or --type {0}=string", self.path);
            let cause = format!("{text} would be rounded to fit a column of doubles; pass {flags}");
            return Err(Ambiguity { line: *line, cause });
        }
        Ok(())
    }

    /// Whether its typed integers become doubles, to be like the others.
    fn widens(&self) -> bool {
        !self.is_verbatim
            && self.value_types.contains(&Type::Integer)
            && self.value_types.contains(&Type::Double)
    }

    /// Converts text to the settled type. `None` means that the text stands for no value.
    pub fn convert_text(&self, text: &str) -> Result<Option<Field>, String> {
        if self.is_verbatim {
            let value = exact_cell::bare_value(text).unwrap_or_else(|| Value::text(text));
            return Ok(Some(self.field(value)));
        }
        let Some(separator) = &self.separator else {
            return self.convert_element(text);
        };
        let mut elements = Vec::new();
        for element in split_list(text, separator) {
            elements.extend(self.convert_element(element)?);
        }
        Ok(Some(Value::List(elements).into()))
    }

    fn convert_element(&self, text: &str) -> Result<Option<Field>, String> {
        let to = self.conversion.to;
        if to != Type::String && (text.trim().is_empty() || is_placeholder(text.trim())) {
            return Ok(None);
        }
        match self.conversion.apply(text) {
            Some(value) => Ok(Some(self.field(value))),
            None => Err(format!("{}: {text:?} is not of type {to}", self.path)),
        }
    }

    pub fn convert_value(&self, value: Value) -> Result<Option<Field>, String> {
        match value {
            Value::Null => Ok(Some(self.field(value))),
            _ if self.is_overridden() => self.convert_text(&cell_text(&value)),
            Value::Int(integer) if self.widens() => {
                Ok(Some(self.field(Value::Double(integer as f64))))
            }
            _ => Ok(Some(self.field(value))),
        }
    }

    /// A value that is too long for an index is stored unindexed, where Datastore would refuse it.
    fn field(&self, value: Value) -> Field {
        let fits_index = WriteLimits::TODAY.check_value("", &value).is_ok();
        Field { indexed: fits_index && !self.is_unindexed, ..value.into() }
    }

    /// The types that its values will have, that of its text first.
    pub fn types(&self) -> Vec<Type> {
        let mut types = Vec::new();
        if self.is_verbatim {
            types.extend(self.spelt_types.iter().rev());
        } else if self.has_text || self.named_type.is_some() {
            types.push(self.conversion.to);
        }
        for &of_value in self.value_types.iter().rev() {
            let is_converted = self.named_type.is_some() && of_value != Type::Null;
            let is_widened = of_value == Type::Integer && self.widens();
            if !is_converted && !is_widened && !types.contains(&of_value) {
                types.push(of_value);
            }
        }
        types
    }

    fn types_but_null(&self) -> Vec<Type> {
        let mut types = self.types();
        types.retain(|of_value| *of_value != Type::Null);
        types
    }

    /// Why a column that might have been numbers or dates is not.
    fn why_strings(&self) -> Option<String> {
        let path = &self.path;
        if self.conversion.to != Type::String || self.named_type.is_some() || is_within(path, KEY) {
            return None;
        }

        if let Some(TypeEvidence { text, line }) = self.evidence.code(path) {
            let text = clipped(text, 40);
            Some(format!(
                "kept as strings, so that {text:?} on line {line} stays as it is written; \
                 --type {path}=TYPE converts them"
            ))
        } else if let Some(TypeEvidence { text, line }) = self.evidence.spoiler() {
            Some(format!("kept as strings because of {:?} on line {line}", clipped(text, 40)))
        } else if self.evidence.looks_like_dates() {
            Some(format!(
                "these may be dates, but are kept as strings; \
                 if so, pass --type {path}=timestamp with --dates"
            ))
        } else if self.evidence.looks_numeric() {
            let note = "these look like numbers, but have leading zeros, quotes or units, \
                so they are kept as strings";
            Some(note.to_owned())
        } else {
            None
        }
    }

    /// A note for a column that only another column told how to read.
    fn guess(&self, options: &ImportOptions) -> Option<String> {
        let text = &self.evidence.doubt()?.text;
        let flag = match self.conversion.reading? {
            // A point that starts decimals surprises nobody.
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

    /// A note for a column whose type is not that of the stored values.
    fn conflict(&self, stored: Option<Type>) -> Option<String> {
        let stored = stored.filter(|stored| *stored != Type::Null)?;
        let read = self.types_but_null().into_iter().find(|read| *read != stored)?;
        Some(format!(
            "read as {read}s, but the stored values are {stored}s, \
             and a filter sees one type at a time; --type {}=TYPE sets it",
            self.path
        ))
    }

    fn lesser_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.conversion.to != Type::String && self.evidence.placeholders > 0 {
            let values = counted(self.evidence.placeholders, "value");
            notes.push(format!("{values} such as NA or - read as missing"));
        }
        if self.long_texts > 0 && !self.is_unindexed {
            let values = counted(self.long_texts, "value");
            notes.push(format!("{values} over 1,500 bytes stored unindexed"));
        }
        if self.types_but_null().len() > 1 {
            let path = &self.path;
            notes.push(format!(
                "mixes types, and a filter sees one at a time; --type {path}=TYPE makes them one"
            ));
        }
        notes
    }
}

fn split_list<'a>(text: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(separator).map(str::trim).filter(|element| !element.is_empty())
}
