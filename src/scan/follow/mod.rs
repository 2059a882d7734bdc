//! Runs one function on unknown values, and notes each query that it uses.
//!
//! Both sides of a branch are run, and their states are then merged. So
//!
//! ```text
//! q = Book.query()
//! if tag: q = q.filter(Book.tags == tag)
//! q.order(-Book.date).fetch()
//! ```
//!
//! uses one term, `order(fork(tag, filter(start), start))`, however many branches come before it.

mod builtins;
mod calls;
mod control;
mod lineage;
mod lists;
mod model_reader;
mod names;
mod queries;
mod starts;

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::form::{Argument, Expr, Operator};
use super::project::{ClassId, FunctionId, Project};
use super::term::{Arguments, Callee, Item, Known, Object, Scope, Spot, Term};
use super::{Doubt, Memory};
use crate::model::Value;
pub use calls::is_constructor;
use control::Exit;

/// Expressions run for one function, beside some for each byte of it. Past that no call is
/// followed and no loop unrolled.
const STEPS: usize = 60_000;

pub struct Use<'s> {
    pub query: Known<'s>,
    /// The conditions that hold where it is used.
    pub guard: Vec<Known<'s>>,
    pub how: How,
    /// The first function's call that led here.
    pub spot: Option<Spot>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum How {
    Run,
    /// By the function where the analysis began.
    Returned,
    Unused,
    /// It goes where it cannot be followed.
    Lost(Doubt),
}

#[derive(Default)]
pub struct Outcome<'s> {
    pub uses: Vec<Use<'s>>,
    /// Every query as it was made, for the sites whose queries are never used.
    pub made: Vec<Known<'s>>,
    pub entered: HashSet<FunctionId>,
    /// Each site, with the function that it is in.
    pub sites: BTreeMap<Spot, FunctionId>,
    /// The module's variables that hold a query.
    pub globals: Vec<String>,
    /// The class that it ran on, if it could have been one of that class's heirs.
    pub open_class: Option<ClassId>,
    pub is_cut_short: bool,
}

/// The cells that no longer hold what they were made with.
type State<'s> = BTreeMap<usize, Known<'s>>;

struct Frame<'s> {
    function: FunctionId,
    /// The one that the code is written in.
    class: Option<ClassId>,
    scope: Rc<Scope<'s>>,
    receiver: Option<Known<'s>>,
    results: Vec<&'s Expr<'s>>,
}

impl Frame<'_> {
    fn new(function: FunctionId) -> Self {
        let scope = Scope::inside(None);
        Self { function, class: None, scope, receiver: None, results: Vec::new() }
    }
}

pub struct Follower<'p, 's> {
    project: &'p Project<'s>,
    memory: &'p mut Memory,
    frame: Frame<'s>,
    /// That of the first function, which may be of any heir of its class.
    open_receiver: Option<Known<'s>>,
    /// The functions being run, outermost first.
    stack: Vec<FunctionId>,
    /// How many of those were entered only in case they return something of use.
    idle_calls: usize,
    /// Each cell's first value. A branch that never made the cell sees that too.
    cells: Vec<Known<'s>>,
    /// `None` after a return, a break or a raise.
    state: Option<State<'s>>,
    guard: Vec<Known<'s>>,
    exits: Vec<Exit<'s>>,
    constants: HashMap<names::Constant<'s>, Known<'s>>,
    /// Those made and not yet called.
    closures: Vec<Callee<'s>>,
    /// The outermost call being run.
    spot: Option<Spot>,
    steps_left: usize,
    outcome: Outcome<'s>,
}

impl<'p, 's> Follower<'p, 's> {
    pub fn new(project: &'p Project<'s>, memory: &'p mut Memory, function: FunctionId) -> Self {
        Self {
            project,
            memory,
            frame: Frame::new(function),
            open_receiver: None,
            stack: Vec::new(),
            idle_calls: 0,
            cells: Vec::new(),
            state: Some(State::new()),
            guard: Vec::new(),
            exits: Vec::new(),
            constants: HashMap::default(),
            closures: Vec::new(),
            spot: None,
            steps_left: STEPS + project.function(function).source.len(),
            outcome: Outcome::default(),
        }
    }

    fn file(&self) -> usize {
        self.frame.function.0
    }

    /// Says whether there were any steps left to spend.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        self.outcome.is_cut_short |= self.steps_left == 0;
        self.steps_left > 0
    }

    fn allocate(&mut self, value: Known<'s>) -> usize {
        self.cells.push(value);
        self.cells.len() - 1
    }

    fn read(&self, cell: usize) -> Known<'s> {
        let changed = self.state.as_ref().and_then(|state| state.get(&cell));
        changed.unwrap_or(&self.cells[cell]).clone()
    }

    fn write(&mut self, cell: usize, value: Known<'s>) {
        if let Some(state) = &mut self.state {
            state.insert(cell, value);
        }
    }

    fn in_cell(&mut self, value: Known<'s>) -> Known<'s> {
        Rc::new(Term::Cell(self.allocate(value)))
    }

    /// What a list or a query that changes in place holds now.
    fn current(&self, value: &Known<'s>) -> Known<'s> {
        match **value {
            Term::Cell(cell) => self.read(cell),
            _ => value.clone(),
        }
    }

    fn run(&mut self, expr: &'s Expr<'s>) -> Known<'s> {
        self.spend(1);
        match expr {
            Expr::Unknown => Term::unknown(""),
            Expr::Literal(value) => Term::literal(value.clone()),
            Expr::Name(name) => self.name(name),
            Expr::Import(path) => Rc::new(Term::Symbol(path.clone(), self.file())),
            Expr::Member(object, name) => {
                let object = self.run(object);
                self.member(&object, name)
            }
            Expr::Index(parts) => {
                let [object, key] = parts.each_ref().map(|part| self.run(part));
                self.index(&object, &key)
            }
            Expr::Call(call) => self.call(call),
            Expr::List(parts) => {
                let items = parts.iter().flat_map(|part| self.items_from(part)).collect();
                self.in_cell(Rc::new(Term::List(items)))
            }
            Expr::Record(fields) => {
                let fields = self.arguments(fields);
                self.object(None, "", fields)
            }
            Expr::Spread(inner) => self.run(inner),
            Expr::Joined(parts) => {
                Rc::new(Term::Joined(parts.iter().map(|it| self.run(it)).collect()))
            }
            Expr::Binary(operator, parts) => {
                let [left, right] = parts.each_ref().map(|part| self.run(part));
                self.binary(*operator, &left, &right)
            }
            Expr::Not(inner) => Term::not(&self.condition(inner)),
            Expr::Negative(inner) => negative(self.run(inner)),
            Expr::Address(inner) => self.address_of(inner),
            Expr::Function(at) => self.function(FunctionId(self.file(), *at)),
            Expr::Class(at) => Rc::new(Term::Class(ClassId(self.file(), *at))),
            Expr::Declare(parts) | Expr::Assign(parts) => {
                let value = self.run(&parts[1]);
                self.bind(&parts[0], &value, matches!(expr, Expr::Declare(_)));
                value
            }
            Expr::Extend(parts) => self.extend(&parts[0], &parts[1]),
            Expr::If(parts) => {
                let condition = self.condition(&parts[0]);
                self.branch(&condition, |it| it.run(&parts[1]), |it| it.run(&parts[2]))
            }
            Expr::Switch(subject, cases) => self.switch(subject, cases),
            Expr::Any(ways) => self.any_of(ways, &|it, way| it.run(way)),
            Expr::Loop(parts) => {
                let over = self.run(&parts[1]);
                self.each(&over, &mut |it, item| {
                    it.bind(&parts[0], item, true);
                    it.run(&parts[2]);
                });
                Term::unknown("")
            }
            Expr::Block(parts) => self.block(parts),
            Expr::Sequence(parts) => {
                self.in_turn(parts);
                Term::unknown("")
            }
            Expr::Result(name) => {
                self.frame.results.push(name);
                self.bind(name, &Term::unknown(""), true);
                Term::unknown("")
            }
            Expr::Return(_) | Expr::Break | Expr::Continue | Expr::Raise => self.leave(expr),
        }
    }

    /// A list counts by what it holds now.
    fn condition(&mut self, expr: &'s Expr<'s>) -> Known<'s> {
        let value = self.run(expr);
        self.current(&value)
    }

    fn binary(&mut self, operator: Operator, left: &Known<'s>, right: &Known<'s>) -> Known<'s> {
        let (now_left, now_right) = (self.current(left), self.current(right));
        match (operator, &*now_left, &*now_right) {
            (Operator::Add, Term::List(_), _) | (Operator::Add, _, Term::List(_)) => {
                let items = [self.items(left), self.items(right)].concat();
                self.new_list(items)
            }
            (Operator::Add, _, _) => Rc::new(Term::Joined(vec![now_left, now_right])),
            (Operator::Format, Term::Literal(Value::Text(pattern)), _) => {
                self.percent_format(pattern, right)
            }
            // These give one of their operands, which may be a list to change later.
            (Operator::Or, Term::List(_), _) => Term::either(&now_left, left, right),
            (Operator::Or, _, Term::List(_)) => Term::either(&now_left, left, right),
            (Operator::In, _, Term::Object(_)) => {
                let keys = self.keys(right);
                Term::binary(operator, &now_left, &Rc::new(Term::List(keys)))
            }
            _ => Term::binary(operator, &now_left, &now_right),
        }
    }

    fn address_of(&mut self, inner: &'s Expr<'s>) -> Known<'s> {
        let value = self.run(inner);
        if let (Expr::Name(_), Term::Literal(_) | Term::Cell(_)) = (inner, &*value) {
            self.bind(inner, &Term::unknown(""), false);
        }
        value
    }

    fn arguments(&mut self, written: &'s [Argument<'s>]) -> Arguments<'s> {
        let mut all = Arguments::default();
        for Argument { key, value } in written {
            let Some(key) = key else {
                all.positional.extend(self.items_from(value));
                continue;
            };
            let (key, given) = (self.run(key), self.run(value));
            match (key.as_text(), &*given) {
                (Some(name), _) => all.named.push((name.to_owned(), given)),
                (None, Term::Object(object)) if matches!(value, Expr::Spread(_)) => {
                    all.named.extend(self.fields(object));
                    if object.is_open {
                        all.unknown = Some(given.clone());
                    }
                }
                (None, _) if matches!(value, Expr::Spread(_)) => all.unknown = Some(given),
                // A key that is no text can still be iterated over, and looked up by anything.
                (None, _) => all.named.push((format!("#{}", all.named.len()), given)),
            }
        }
        all
    }

    fn items_from(&mut self, expr: &'s Expr<'s>) -> Vec<Item<'s>> {
        let value = self.run(expr);
        if matches!(expr, Expr::Spread(_)) { self.items(&value) } else { vec![value.into()] }
    }

    fn fields(&self, object: &Object<'s>) -> Vec<(String, Known<'s>)> {
        object.fields.entries().into_iter().map(|(name, cell)| (name, self.read(cell))).collect()
    }

    fn object(&mut self, class: Option<ClassId>, name: &'s str, given: Arguments<'s>) -> Known<'s> {
        let fields = Scope::default();
        for (name, value) in given.named {
            fields.cells.borrow_mut().insert(name.into(), self.allocate(value));
        }
        let is_open = class.is_some() || given.unknown.is_some();
        Rc::new(Term::Object(Object { class, name, fields, is_open }))
    }
}

fn negative(value: Known<'_>) -> Known<'_> {
    match *value {
        Term::Literal(Value::Int(n)) => Term::literal(Value::Int(n.saturating_neg())),
        Term::Literal(Value::Double(x)) => Term::literal(Value::Double(-x)),
        _ => Rc::new(Term::Negative(value)),
    }
}
