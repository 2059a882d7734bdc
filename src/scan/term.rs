//! What the analysis knows of a value. A branch does not split the analysis: it makes a term that
//! is one thing or another, and those are told apart only when a query is read off.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::form::Operator;
use super::libraries::{Effect, Library, Role};
use super::models::Model;
use super::project::{ClassId, FunctionId};
use crate::model::Value;

/// Two unknown values are the same only if they are the same allocation.
pub type Known<'s> = Rc<Term<'s>>;

pub enum Term<'s> {
    Literal(Value),
    Unknown(&'s str),
    /// Of the function where the analysis began, so its callers may know more.
    Parameter(&'s str),
    /// A module or a name in one, as the file that imported it wrote it. It may be outside the source.
    Symbol(String, usize),
    /// Of something unknown.
    Member(Known<'s>, &'s str),
    /// A call that was not followed, or a record as it stood when a query took it.
    Applied(Applied<'s>),
    List(Vec<Item<'s>>),
    Length(Known<'s>),
    Joined(Vec<Known<'s>>),
    Binary(Operator, Known<'s>, Known<'s>),
    Not(Known<'s>),
    Negative(Known<'s>),
    /// A condition, and the value if it holds and if not.
    Either(Known<'s>, Known<'s>, Known<'s>),
    /// A list or a query that changes in place, by its place in the state.
    Cell(usize),
    Object(Object<'s>),
    Function(Callee<'s>),
    Class(ClassId),
    /// Looks for members after `.0` in the lineage of `.1`.
    Super(ClassId, Known<'s>),
    /// A model, or with a path of attributes one of its properties.
    Model(Rc<Model>, String),
    Query(Built<'s>),
}

pub struct Applied<'s> {
    pub name: &'s str,
    pub receiver: Option<Known<'s>>,
    pub arguments: Arguments<'s>,
}

#[derive(Clone, Default)]
pub struct Arguments<'s> {
    pub positional: Vec<Item<'s>>,
    pub named: Vec<(String, Known<'s>)>,
    /// Keywords that are spread from something unknown.
    pub unknown: Option<Known<'s>>,
}

#[derive(Clone)]
pub struct Item<'s> {
    /// It is there only if this holds.
    pub when: Option<Known<'s>>,
    pub value: Known<'s>,
}

pub struct Object<'s> {
    pub class: Option<ClassId>,
    /// Of its type, where that is outside the source.
    pub name: &'s str,
    pub fields: Scope<'s>,
    /// Whether it may have fields that were not seen being set.
    pub is_open: bool,
}

#[derive(Clone)]
pub struct Callee<'s> {
    /// More than one for overloads and overrides.
    pub candidates: Vec<FunctionId>,
    pub scope: Option<Rc<Scope<'s>>>,
    pub receiver: Option<Known<'s>>,
}

/// Names, each with its cell.
#[derive(Default)]
pub struct Scope<'s> {
    pub cells: RefCell<HashMap<std::borrow::Cow<'s, str>, usize>>,
    pub outer: Option<Rc<Scope<'s>>>,
}

/// A line of a file, and the column that tells two calls on it apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Spot {
    pub file: usize,
    pub line: u32,
    pub column: u32,
    /// Where its chain of calls starts.
    pub first_line: u32,
}

pub struct Built<'s> {
    pub library: &'static Library,
    /// Where it, or the first query that it may be, is started.
    pub site: Spot,
    pub stage: Stage<'s>,
}

pub enum Stage<'s> {
    Step {
        before: Option<Known<'s>>,
        effect: Effect,
        roles: &'static [Role],
        given: Arguments<'s>,
    },
    /// As [`Term::Either`], so that a later step is added once and not to each side.
    Fork(Known<'s>, Known<'s>, Known<'s>),
    /// What a model's own `query` or `all` returns counts as started where that is called.
    Restart(Known<'s>),
}

impl<'s> Term<'s> {
    pub fn unknown(name: &'s str) -> Known<'s> {
        Rc::new(Self::Unknown(name))
    }

    pub fn literal(value: Value) -> Known<'s> {
        Rc::new(Self::Literal(value))
    }

    pub fn text(text: &str) -> Known<'s> {
        Self::literal(Value::text(text))
    }

    pub fn null() -> Known<'s> {
        Self::literal(Value::Null)
    }

    pub fn list(values: impl IntoIterator<Item = Known<'s>>) -> Known<'s> {
        Rc::new(Self::List(values.into_iter().map(Item::from).collect()))
    }

    pub fn binary(operator: Operator, left: &Known<'s>, right: &Known<'s>) -> Known<'s> {
        Rc::new(Self::Binary(operator, left.clone(), right.clone()))
    }

    pub fn not(condition: &Known<'s>) -> Known<'s> {
        Rc::new(Self::Not(condition.clone()))
    }

    pub fn either(condition: &Known<'s>, yes: &Known<'s>, no: &Known<'s>) -> Known<'s> {
        let fork = |it: &Built<'s>| {
            let stage = Stage::Fork(condition.clone(), yes.clone(), no.clone());
            Self::Query(Built { library: it.library, site: it.site, stage })
        };
        Rc::new(match (&**yes, &**no) {
            _ if Rc::ptr_eq(yes, no) => return yes.clone(),
            (Self::Literal(a), Self::Literal(b)) if a == b => return yes.clone(),
            (Self::Query(a), Self::Query(b)) if a.library.name == b.library.name => fork(a),
            (Self::List(a), Self::List(b)) => Self::List(merged(condition, a, b)),
            _ => Self::Either(condition.clone(), yes.clone(), no.clone()),
        })
    }

    /// Each under a condition of its own that cannot be known.
    pub fn any(values: impl IntoIterator<Item = Known<'s>>) -> Option<Known<'s>> {
        values.into_iter().reduce(|a, b| Self::either(&Self::unknown(""), &b, &a))
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Literal(value) => value.as_text(),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Literal(Value::Null))
    }

    /// What the code calls it, if anything.
    pub fn name(&self) -> &str {
        match self {
            Self::Unknown(name) | Self::Parameter(name) | Self::Member(_, name) => name,
            Self::Symbol(path, _) => path.rsplit('/').next().unwrap_or(path),
            Self::Applied(applied) => applied.name,
            Self::Object(object) => object.name,
            _ => "",
        }
    }

    /// A name in capitals is more often an object.
    pub fn is_like_a_class(&self) -> bool {
        let name = self.name();
        matches!(self, Self::Symbol(..))
            && name.starts_with(char::is_uppercase)
            && name.contains(char::is_lowercase)
    }

    /// The parameter that it is read from, or the first one that goes into it.
    pub fn parameter(&self) -> Option<&'s str> {
        self.parameter_within(8)
    }

    fn parameter_within(&self, depth: usize) -> Option<&'s str> {
        let within = |it: &Known<'s>| it.parameter_within(depth.checked_sub(1)?);
        match self {
            Self::Parameter(name) => Some(name),
            Self::Member(inner, _) | Self::Negative(inner) => within(inner),
            Self::Binary(_, a, b) | Self::Either(_, a, b) => within(a).or_else(|| within(b)),
            Self::Joined(parts) => parts.iter().take(8).find_map(within),
            Self::Applied(it) => {
                it.receiver.iter().chain(it.arguments.values()).take(4).find_map(within)
            }
            _ => None,
        }
    }
}

/// What the lists share stays as it is, and the rest of each is there only on its own side.
fn merged<'s>(condition: &Known<'s>, yes: &[Item<'s>], no: &[Item<'s>]) -> Vec<Item<'s>> {
    let is_same = |(a, b): &(&Item<'s>, &Item<'s>)| {
        Rc::ptr_eq(&a.value, &b.value)
            && a.when.as_ref().map(Rc::as_ptr) == b.when.as_ref().map(Rc::as_ptr)
    };
    let shared = yes.iter().zip(no).take_while(is_same).count();
    let mut items = yes[..shared].to_vec();
    items.extend(yes[shared..].iter().map(|item| item.only_if(condition)));
    let otherwise = Term::not(condition);
    items.extend(no[shared..].iter().map(|item| item.only_if(&otherwise)));
    items
}

impl<'s> From<Known<'s>> for Item<'s> {
    fn from(value: Known<'s>) -> Self {
        Self { when: None, value }
    }
}

impl<'s> Item<'s> {
    pub fn only_if(&self, condition: &Known<'s>) -> Self {
        let both = self.when.as_ref().map(|own| Term::binary(Operator::And, condition, own));
        Self { when: Some(both.unwrap_or_else(|| condition.clone())), value: self.value.clone() }
    }
}

impl<'s> Arguments<'s> {
    pub fn of(values: impl IntoIterator<Item = Known<'s>>) -> Self {
        Self { positional: values.into_iter().map(Item::from).collect(), ..Self::default() }
    }

    pub fn at(&self, place: usize) -> Option<&Known<'s>> {
        self.positional.get(place).map(|item| &item.value)
    }

    pub fn get(&self, name: &str) -> Option<&Known<'s>> {
        self.named.iter().rev().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = &Known<'s>> {
        self.positional.iter().map(|item| &item.value).chain(self.named.iter().map(|it| &it.1))
    }
}

impl<'s> Scope<'s> {
    pub fn inside(outer: Option<Rc<Self>>) -> Rc<Self> {
        Rc::new(Self { cells: RefCell::default(), outer })
    }

    pub fn own(&self, name: &str) -> Option<usize> {
        self.cells.borrow().get(name).copied()
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.own(name).or_else(|| self.outer.as_ref()?.find(name))
    }

    /// In the order that they were made.
    pub fn entries(&self) -> Vec<(String, usize)> {
        let cells = self.cells.borrow();
        let mut all: Vec<_> = cells.iter().map(|(name, cell)| (name.to_string(), *cell)).collect();
        all.sort_by_key(|(_, cell)| *cell);
        all
    }
}
