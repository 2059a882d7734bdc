//! What a search function takes: a value for each binding, and whatever else decides its shape.

use super::syntax::{Names, quoted};
use super::{Language, Page};
use crate::model::text::joined;
use crate::model::{KEY, Type};
use crate::query::{Choice, Parameter, Role, lexer};

pub struct Signature {
    language: Language,
    pub arguments: Vec<Argument>,
    /// For each choice: the places of the arguments that decide it.
    deciders: Vec<Vec<usize>>,
}

pub struct Argument {
    /// Empty unless it is a binding's value.
    binding: String,
    pub name: String,
    pub holds: Holds,
    /// Whether some shape does without it.
    is_optional: bool,
    /// Whether leaving it out leaves a clause out.
    decides: bool,
}

pub enum Holds {
    /// Of any type, if the data does not say.
    One(Option<Type>),
    List(Option<Type>),
    Count,
    Switch,
    /// With the name of its type in Go, and how each option is spelled.
    Option(String, Vec<String>),
}

impl Signature {
    /// `globals` gives Go's types and constants their names, which start with `function`.
    pub fn of(page: &Page, function: &str, globals: &mut Names) -> Self {
        let (language, template) = (globals.language, &page.statement.template);
        let (mut locals, mut arguments) = (Names::for_arguments(language), Vec::new());
        let shapes_without = |binding: &str| -> Vec<_> {
            let lacks = |at: &usize| {
                page.shapes[*at].0.shape.unbound().iter().all(|(name, _)| *name != binding)
            };
            (0..page.shapes.len()).filter(lacks).collect()
        };
        for parameter in page.parameters.iter().filter(|it| it.role != Role::Offset) {
            let name = if parameter.name.starts_with(|c: char| c.is_ascii_digit()) {
                &parameter.property
            } else {
                &parameter.name
            };
            arguments.push(Argument {
                binding: parameter.name.clone(),
                name: locals.chosen(name),
                holds: Holds::of(parameter, page),
                is_optional: !shapes_without(&parameter.name).is_empty(),
                decides: false,
            });
        }
        let mut deciders = Vec::new();
        for (at, choice) in template.choices.iter().enumerate() {
            let is_own = |it: &Argument| {
                let left_out = (0..template.shapes.len())
                    .filter(|shape| template.shapes[*shape].picks[at].is_none());
                let without = shapes_without(&it.binding);
                choice.options[0].bindings.contains(&it.binding)
                    && left_out.into_iter().all(|it| without.contains(&it))
            };
            let mut own: Vec<_> = (0..arguments.len())
                .filter(|at| choice.is_optional() && is_own(&arguments[*at]))
                .collect();
            if own.is_empty() {
                own.push(arguments.len());
                arguments.push(Argument::deciding(choice, function, &mut locals, globals));
            }
            own.iter().for_each(|at| arguments[*at].decides = true);
            deciders.push(own);
        }
        Self { language, arguments, deciders }
    }

    fn mention(&self, argument: &Argument) -> String {
        format!("{}{}", self.language.pick("", "p."), argument.name)
    }

    /// Python's 3 is not its 3.0 to Datastore, so a double is made one.
    pub fn value_of(&self, binding: &str) -> Option<String> {
        let argument = self.arguments.iter().find(|it| it.binding == binding)?;
        let name = self.mention(argument);
        Some(match (&argument.holds, self.language) {
            (_, Language::Go) if argument.is_pointer() => format!("*{name}"),
            (Holds::List(_), Language::Go) => format!("elements({name})"),
            (_, Language::Go) => name,
            (Holds::One(Some(Type::Double)), _) => format!("float({name})"),
            (Holds::List(Some(Type::Double)), _) => format!("[float(it) for it in {name}]"),
            _ => name,
        })
    }

    fn is_given(&self, argument: &Argument, wanted: bool) -> String {
        let (name, sign) = (self.mention(argument), if wanted { "!=" } else { "==" });
        match (&argument.holds, self.language) {
            (Holds::Switch, Language::Go) => format!("{}{name}", if wanted { "" } else { "!" }),
            (Holds::List(_) | Holds::One(Some(Type::Blob)), Language::Go) => {
                format!("len({name}) {sign} 0")
            }
            (Holds::One(Some(Type::String)), Language::Go) => format!("{name} {sign} \"\""),
            (_, Language::Go) => format!("{name} {sign} nil"),
            (Holds::Switch | Holds::List(_) | Holds::One(Some(Type::String)), _) => {
                format!("{}{name}", if wanted { "" } else { "not " })
            }
            _ => format!("{name} is {}None", if wanted { "not " } else { "" }),
        }
    }

    /// The condition under which a choice goes this way.
    pub fn condition(&self, choice: usize, pick: Option<usize>) -> String {
        let deciders: Vec<_> =
            self.deciders[choice].iter().map(|at| &self.arguments[*at]).collect();
        match (&deciders[0].holds, pick) {
            (Holds::Option(_, options), Some(pick)) => {
                format!("{} == {}", self.mention(deciders[0]), options[pick])
            }
            (_, Some(_)) => joined(
                deciders.iter().map(|it| self.is_given(it, true)),
                self.language.pick(" and ", " && "),
            ),
            (_, None) => self.is_given(deciders[0], false),
        }
    }

    /// Each a condition on the arguments that is a caller's mistake, and what to say of it.
    pub fn mistakes(&self) -> Vec<(String, String)> {
        let mut mistakes = Vec::new();
        for pair in self.deciders.iter().flat_map(|own| own.windows(2)) {
            let [a, b] = [pair[0], pair[1]].map(|at| &self.arguments[at]);
            let condition =
                format!("({}) != ({})", self.is_given(a, false), self.is_given(b, false));
            mistakes.push((condition, format!("{} and {} go together", a.name, b.name)));
        }
        for argument in self.arguments.iter().filter(|_| self.language != Language::Go) {
            if let Holds::Option(_, options) = &argument.holds {
                let condition = format!("{} not in ({})", argument.name, options.join(", "));
                mistakes.push((
                    condition,
                    format!("{} must be {}", argument.name, options.join(" or ").replace('"', "'")),
                ));
            }
        }
        mistakes
    }
}

impl Holds {
    fn of(Parameter { property, role, .. }: &Parameter, page: &Page) -> Self {
        let stored = if property == KEY { Some(Type::Key) } else { page.stats.main_type(property) };
        match role {
            Role::Value | Role::Low | Role::High => Self::One(stored),
            Role::List => Self::List(stored),
            Role::Part | Role::Start | Role::End | Role::Pattern | Role::Words => {
                Self::One(Some(Type::String))
            }
            Role::Ancestor => Self::One(Some(Type::Key)),
            Role::KeyPart => Self::One(None),
            Role::Limit | Role::Offset => Self::Count,
        }
    }
}

impl Argument {
    fn deciding(choice: &Choice, function: &str, locals: &mut Names, globals: &mut Names) -> Self {
        let words_of = |at: usize| {
            let option = &choice.options[at];
            let is_telling = |word: &&String| {
                word.contains(char::is_alphanumeric)
                    && !lexer::is_listed("WHERE AND OR ORDER BY ASC TRUE", word)
            };
            let words: Vec<_> =
                option.words.iter().filter(is_telling).take(3).map(String::as_str).collect();
            if words.is_empty() { vec!["none"] } else { words }
        };
        let argument = |name, holds| Self {
            binding: String::new(),
            name,
            holds,
            is_optional: true,
            decides: true,
        };
        if choice.is_optional() {
            return argument(locals.function(&words_of(0)), Holds::Switch);
        }
        let name = locals.function(&[if choice.is_sort { "order" } else { "choice" }]);
        let of_type = globals.claim(format!("{function}{name}"));
        let mut labels = Names::for_labels(globals.language);
        let mut spelling = |at| {
            let label = labels.function(&words_of(at));
            if globals.language == Language::Go {
                globals.claim(format!("{of_type}{label}"))
            } else {
                quoted(&label)
            }
        };
        let options = (0..choice.options.len()).map(&mut spelling).collect();
        argument(name, Holds::Option(of_type, options))
    }

    fn is_pointer(&self) -> bool {
        let has_no_empty_value = matches!(
            self.holds,
            Holds::Count
                | Holds::One(Some(
                    Type::Integer | Type::Double | Type::Boolean | Type::Timestamp | Type::Point
                ))
        );
        self.decides && has_no_empty_value
    }

    /// Its type, and in Python its default.
    pub fn declaration(&self, language: Language) -> String {
        let default =
            |value: &str| if self.is_optional { format!(" = {value}") } else { String::new() };
        let single = match &self.holds {
            Holds::Option(of_type, options) => {
                return language.pick(
                    format!("Literal[{}] = {}", options.join(", "), options[0]),
                    of_type.clone(),
                );
            }
            Holds::Switch => return language.pick("bool = False", "bool").to_owned(),
            Holds::List(of) => {
                let of = type_name(language, *of);
                return language
                    .pick(format!("Collection[{of}]{}", default("()")), format!("[]{of}"));
            }
            Holds::One(Some(Type::String)) => {
                return language.pick(format!("str{}", default("\"\"")), "string".to_owned());
            }
            Holds::One(of) => type_name(language, *of),
            Holds::Count => "int",
        };
        match language {
            Language::Go if self.is_pointer() => format!("*{single}"),
            Language::Python | Language::Ndb if self.is_optional => {
                format!("Optional[{single}] = None")
            }
            _ => single.to_owned(),
        }
    }
}

fn type_name(language: Language, of: Option<Type>) -> &'static str {
    match of {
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
