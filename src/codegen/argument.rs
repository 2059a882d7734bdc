//! One argument of a search function: what it accepts, and how each language declares and tests it.

use std::cmp::Reverse;

use super::Language;
use super::syntax::checked_type_name;
use crate::model::{KEY, KindStats, Type};
use crate::query::{Parameter, Role};

pub struct SearchArgument {
    pub name: String,
    /// The binding whose value it is. An argument that only decides a choice has none.
    pub binding: Option<String>,
    pub kind: ArgumentKind,
    /// Whether some shape does without it.
    pub is_optional: bool,
}

pub enum ArgumentKind {
    Single(AcceptedValues),
    List(AcceptedValues),
    /// A boolean that turns on an optional clause with no binding of its own.
    Switch,
    /// Chooses among `[[a | b]]`. Each option is a string in Python, and a constant in Go.
    OneOf {
        go_type: String,
        options: Vec<String>,
    },
}

#[derive(PartialEq)]
pub enum AcceptedValues {
    /// A value of one of these types. If the data shows none, any type will do.
    Types(Vec<Type>),
    /// A key in the namespace that is searched.
    OwnKey,
    /// The id or the name in a key.
    KeyId,
    Limit,
}

/// The types that a property holds and that a search can ask for, the commonest first.
pub fn searchable_types(property: &str, stats: &KindStats) -> Vec<Type> {
    let Some(own_stats) = stats.properties.get(property) else { return Vec::new() };
    let mut counted: Vec<(u64, Type)> = Vec::new();
    for (of_type, count) in &own_stats.types {
        if *count > 0 && checked_type_name(*of_type).is_some() {
            counted.push((*count, *of_type));
        }
    }
    counted.sort_by_key(|entry| Reverse(*entry));
    counted.into_iter().map(|(_, of_type)| of_type).collect()
}

impl ArgumentKind {
    pub fn of(parameter: &Parameter, stats: &KindStats) -> Self {
        let stored = AcceptedValues::stored_in(&parameter.property, stats);
        match parameter.role {
            Role::Value => Self::Single(stored),
            Role::List => Self::List(stored),
            // A range keeps to one type, and a bound of a rare one would let all the others through.
            Role::Low | Role::High => Self::Single(stored.commonest()),
            Role::Part | Role::Start | Role::End | Role::Pattern | Role::Words => {
                Self::Single(AcceptedValues::only(Type::String))
            }
            Role::Metres | Role::Degrees => Self::Single(AcceptedValues::only(Type::Double)),
            Role::Point => Self::Single(AcceptedValues::only(Type::Point)),
            Role::Ancestor => Self::Single(AcceptedValues::OwnKey),
            Role::KeyPart => Self::Single(AcceptedValues::KeyId),
            Role::Limit | Role::Offset => Self::Single(AcceptedValues::Limit),
        }
    }
}

impl AcceptedValues {
    pub fn only(of_type: Type) -> Self {
        Self::Types(vec![of_type])
    }

    fn stored_in(property: &str, stats: &KindStats) -> Self {
        if property == KEY { Self::OwnKey } else { Self::Types(searchable_types(property, stats)) }
    }

    fn commonest(mut self) -> Self {
        if let Self::Types(types) = &mut self {
            types.truncate(1);
        }
        self
    }

    /// The names by which the generated checks know these values.
    pub fn checked_names(&self) -> Vec<&'static str> {
        match self {
            Self::Types(types) => types.iter().copied().filter_map(checked_type_name).collect(),
            Self::OwnKey => vec!["own_key"],
            Self::KeyId => vec!["key_id"],
            Self::Limit => vec!["limit"],
        }
    }

    /// The one type that they all have, if they do.
    fn only_type(&self) -> Option<Type> {
        match self {
            Self::Types(types) if types.len() == 1 => Some(types[0]),
            Self::Types(_) | Self::KeyId => None,
            Self::OwnKey => Some(Type::Key),
            Self::Limit => Some(Type::Integer),
        }
    }

    fn type_name(&self, language: Language) -> &'static str {
        if *self == Self::Limit {
            return "int";
        }
        match self.only_type() {
            Some(Type::Integer) => language.pick("int", "int64"),
            Some(Type::Double) => language.pick("float", "float64"),
            Some(Type::String) => language.pick("str", "string"),
            Some(Type::Boolean) => "bool",
            Some(Type::Blob) => language.pick("bytes", "[]byte"),
            Some(Type::Timestamp) => language.pick("datetime", "time.Time"),
            Some(Type::Key) if language == Language::Ndb => "ndb.Key",
            Some(Type::Key) => language.pick("datastore.Key", "*datastore.Key"),
            Some(Type::Point) => language.pick("Any", "datastore.GeoPoint"),
            _ => language.pick("Any", "any"),
        }
    }
}

impl SearchArgument {
    fn is_string(&self) -> bool {
        matches!(&self.kind, ArgumentKind::Single(values) if values.only_type() == Some(Type::String))
    }

    /// Go needs a pointer wherever a field's zero value could be meant, or one that was left out
    /// would be searched for as 0.
    fn is_go_pointer(&self) -> bool {
        let ArgumentKind::Single(values) = &self.kind else { return false };
        if *values == AcceptedValues::Limit {
            return self.is_optional;
        }
        match values.only_type() {
            Some(Type::Integer | Type::Double | Type::Boolean | Type::Point) => true,
            Some(Type::Timestamp) => self.is_optional,
            _ => false,
        }
    }

    /// The annotation, and the default if there is one.
    pub fn python_type(&self, language: Language) -> String {
        match &self.kind {
            ArgumentKind::OneOf { options, .. } => {
                // The first option is the default, as it is in Go, where it is the zero value.
                format!("Literal[{}] = {}", options.join(", "), options[0])
            }
            ArgumentKind::Switch => "bool = False".to_owned(),
            ArgumentKind::List(values) => {
                let default = if self.is_optional { " = ()" } else { "" };
                format!("Collection[{}]{default}", values.type_name(language))
            }
            ArgumentKind::Single(values) if !self.is_optional => {
                values.type_name(language).to_owned()
            }
            ArgumentKind::Single(_) if self.is_string() => "str = \"\"".to_owned(),
            ArgumentKind::Single(values) => {
                format!("{} | None = None", values.type_name(language))
            }
        }
    }

    pub fn go_type(&self) -> String {
        match &self.kind {
            ArgumentKind::OneOf { go_type, .. } => go_type.clone(),
            ArgumentKind::Switch => "bool".to_owned(),
            ArgumentKind::List(values) => format!("[]{}", values.type_name(Language::Go)),
            ArgumentKind::Single(values) => {
                let star = if self.is_go_pointer() { "*" } else { "" };
                format!("{star}{}", values.type_name(Language::Go))
            }
        }
    }

    /// The variable, or in Go the field of the parameters.
    pub fn variable(&self, language: Language) -> String {
        format!("{}{}", language.pick("", "p."), self.name)
    }

    /// The code for its value, where that is known to be given.
    pub fn value(&self, language: Language) -> String {
        let variable = self.variable(language);
        match &self.kind {
            _ if language != Language::Go => variable,
            ArgumentKind::List(_) => format!("elements({variable})"),
            _ if self.is_go_pointer() => format!("*{variable}"),
            _ => variable,
        }
    }

    /// The condition that the caller gave it. An empty string or list counts as left out, as a
    /// blank field of a form does, but zero and false are values like any other.
    pub fn is_given(&self, language: Language) -> String {
        let variable = self.variable(language);
        match &self.kind {
            ArgumentKind::Switch => variable,
            ArgumentKind::List(_) => {
                language.pick(variable.clone(), format!("len({variable}) != 0"))
            }
            _ if self.is_string() => language.pick(variable.clone(), format!("{variable} != \"\"")),
            _ => language.pick(format!("{variable} is not None"), format!("{variable} != nil")),
        }
    }

    /// The opposite of [`Self::is_given`].
    pub fn is_left_out(&self, language: Language) -> String {
        let variable = self.variable(language);
        let is_falsy = format!("not {variable}");
        match &self.kind {
            ArgumentKind::Switch => language.pick(is_falsy, format!("!{variable}")),
            ArgumentKind::List(_) => language.pick(is_falsy, format!("len({variable}) == 0")),
            _ if self.is_string() => language.pick(is_falsy, format!("{variable} == \"\"")),
            _ => language.pick(format!("{variable} is None"), format!("{variable} == nil")),
        }
    }
}
