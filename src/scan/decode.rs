//! Reads a query off its steps, in one world.

use super::Doubt;
use super::libraries::{Effect, Library, Role};
use super::models::Model;
use super::readers::Language;
use super::term::{Arguments, Built, Known, Spot, Stage, Term};
use super::world::World;
use crate::model::{Direction, KEY, Value, unique};
use crate::query::{Cmp, Defaults, Filter, Function, Ident, Query, Select, Sort, Written};
use std::rc::Rc;

/// Stands for a kind that is known only when the code runs.
pub const UNKNOWN_KIND: &str = "?";

pub struct Decoded {
    pub site: Spot,
    pub library: &'static Library,
    pub query: Query,
    pub model: Option<Rc<Model>>,
    pub doubts: Vec<Doubt>,
    /// Whether the first function's callers could say more.
    pub needs_callers: bool,
}

pub struct Decoder<'w, 's> {
    pub(super) world: &'w mut World,
    pub(super) library: &'static Library,
    /// What gave the kind, which is also what an unknown model's properties are members of.
    pub(super) kind: Option<Known<'s>>,
    pub(super) model: Option<Rc<Model>>,
    query: Query,
    /// Each with its role, since a later step may replace all of one role.
    filters: Vec<(Role, Filter)>,
    projection: Vec<String>,
    is_distinct: bool,
    is_keys_only: bool,
    doubts: Vec<Doubt>,
    needs_callers: bool,
}

/// `None` if the term is no query in this world.
pub fn decode(world: &mut World, query: &Known<'_>) -> Option<Decoded> {
    let (mut steps, mut restart, mut at) = (Vec::new(), None, query.clone());
    let (site, library) = loop {
        let Term::Query(Built { library, site, stage }) = &*at else { return None };
        at = match stage {
            Stage::Fork(condition, yes, no) => {
                if world.holds(condition) { yes } else { no }.clone()
            }
            Stage::Restart(inner) => {
                restart.get_or_insert(*site);
                inner.clone()
            }
            Stage::Step { before, .. } => {
                steps.push(at.clone());
                let Some(before) = before else { break (restart.unwrap_or(*site), *library) };
                before.clone()
            }
        };
    };
    let mut decoder = Decoder {
        world,
        library,
        kind: None,
        model: None,
        query: Query::default(),
        filters: Vec::new(),
        projection: Vec::new(),
        is_distinct: false,
        is_keys_only: false,
        doubts: Vec::new(),
        needs_callers: false,
    };
    for step in steps.iter().rev() {
        if let Term::Query(Built { stage: Stage::Step { effect, roles, given, .. }, .. }) = &**step
        {
            decoder.step(*effect, roles, given);
        }
    }
    Some(decoder.finish(site))
}

impl<'s> Decoder<'_, 's> {
    fn step(&mut self, effect: Effect, roles: &[Role], given: &Arguments<'s>) {
        if let (Effect::Replace, [role, ..]) = (effect, roles) {
            self.clear(*role);
        }
        let values = self.world.present(&given.positional);
        let mut left = &values[..];
        for role in roles {
            let is_plural =
                !matches!(role, Role::Kind | Role::Ancestor | Role::Limit | Role::Ignored);
            let (own, rest) = left.split_at(if is_plural { left.len() } else { left.len().min(1) });
            self.take(*role, own, given);
            left = rest;
        }
        // After GQL, keywords are its bindings.
        if !matches!(roles, [Role::Gql | Role::GqlTail]) {
            self.options(given);
        }
    }

    fn options(&mut self, given: &Arguments<'s>) {
        for (name, value) in &given.named {
            match (self.library.option(name), &*self.world.pick(value)) {
                (_, Term::Literal(Value::Null)) => {}
                (Some(role), _) => {
                    if role != Role::Filters {
                        self.clear(role);
                    }
                    self.take(role, std::slice::from_ref(value), &Arguments::default());
                }
                (None, Term::Applied(options)) if name.ends_with("options") => {
                    self.options(&options.arguments)
                }
                (None, _) => {}
            }
        }
        if let Some(unknown) = &given.unknown {
            self.doubt(Doubt::Options, unknown);
        }
    }

    fn clear(&mut self, role: Role) {
        match role {
            Role::Sorts => self.query.order.clear(),
            Role::Projections => (self.projection, self.is_keys_only) = (Vec::new(), false),
            Role::DistinctOn => self.query.distinct_on.clear(),
            _ => self.filters.retain(|(own, _)| *own != role),
        }
    }

    fn take(&mut self, role: Role, values: &[Known<'s>], given: &Arguments<'s>) {
        match (role, values) {
            (Role::Kind | Role::LastKind, [.., last]) => self.take_kind(last),
            (Role::Gql | Role::GqlTail, _) => self.take_gql(role, values),
            (Role::Condition, _) => {
                let filters = self.condition(values, given);
                self.filters.extend(filters.into_iter().map(|it| (Role::Filters, it)));
            }
            (Role::KeyCondition, _) => {
                let filter = self.key_condition(values, given);
                self.filters.extend(filter.map(|it| (Role::Filters, it)));
            }
            (Role::Filters, _) => {
                let filters = self.filters_in(values);
                self.filters.extend(filters.into_iter().map(|it| (role, it)));
            }
            (Role::Ancestor, [key]) => {
                let filter = self.ancestor(key);
                self.filters.extend(filter.map(|it| (role, it)));
            }
            (Role::Sort, [property, direction @ ..]) => {
                let sort = self.directed_sort(property, direction.first());
                self.query.order.extend(sort);
            }
            (Role::Sorts, _) => {
                let sorts: Vec<_> =
                    self.flattened(values).iter().filter_map(|it| self.sort(it)).collect();
                self.query.order.extend(sorts);
            }
            (Role::KeySort, _) => {
                let direction = if self.is_on(values) { Direction::Desc } else { Direction::Asc };
                self.query.order.push(Sort::new(KEY, direction));
            }
            (Role::Projections, _) => {
                let names = self.properties(values);
                self.projection.extend(names);
            }
            (Role::DistinctOn, _) => {
                let names = self.properties(values);
                self.query.distinct_on.extend(names.iter().map(|it| Ident::from(it.as_str())));
            }
            (Role::Distinct, _) => self.is_distinct = self.is_on(values),
            // It changes no index, so it is not worth a shape of its own.
            (Role::KeysOnly, _) => {
                self.is_keys_only =
                    values.iter().all(|it| matches!(**it, Term::Literal(Value::Bool(true))))
            }
            (Role::Limit, [limit]) => self.take_limit(limit),
            (Role::Count, _) => self.aggregate(Some(Function::Count)),
            (Role::Sum | Role::Average, [property, ..]) => {
                let function = if role == Role::Sum { Function::Sum } else { Function::Avg };
                let property = self.property(property);
                self.aggregate(property.map(function));
            }
            (Role::Aggregates, _) => {
                for value in self.flattened(values) {
                    let function = self.aggregate_in(&value);
                    self.aggregate(function);
                }
            }
            _ => {}
        }
    }

    fn is_on(&mut self, values: &[Known<'s>]) -> bool {
        values.first().is_none_or(|value| self.world.holds(value))
    }

    fn aggregate(&mut self, function: Option<Function>) {
        let aggregate =
            |function| crate::query::Aggregate { function, alias: None, span: Default::default() };
        self.query.aggregates.extend(function.map(aggregate));
    }

    fn take_limit(&mut self, limit: &Known<'s>) {
        self.query.paging = Default::default();
        match **limit {
            Term::Literal(Value::Int(n)) => self.query.paging.limit = n.try_into().ok(),
            Term::Literal(_) => {}
            _ => self.query.paging.unbound.push((crate::query::Keyword::Limit, "limit".to_owned())),
        }
    }

    fn take_kind(&mut self, value: &Known<'s>) {
        let Some(value) = self.flattened(std::slice::from_ref(value)).pop() else { return };
        let name = match &*value {
            Term::Model(model, _) => {
                self.model = Some(model.clone());
                let subclass = model
                    .subclass
                    .iter()
                    .map(|(property, name)| Filter::compare(property, Cmp::Eq, Value::text(name)));
                self.filters.extend(subclass.map(|it| (Role::Kind, it)));
                Some(model.kind.clone())
            }
            Term::Symbol(..) if let Some(kind) = metadata_kind(value.name()) => {
                Some(kind.to_owned())
            }
            // The low-level API's `new Query(ancestor)`.
            _ if self.library.starts.iter().any(|it| it.takes == [Role::Kind, Role::Ancestor])
                && value.name().ends_with("ey") =>
            {
                return self.take(Role::Ancestor, &[value], &Arguments::default());
            }
            Term::Applied(call)
                if call.name == "getSimpleName"
                    || call.name == "getKind" && !call.arguments.positional.is_empty() =>
            {
                return call
                    .arguments
                    .at(0)
                    .or(call.receiver.as_ref())
                    .iter()
                    .for_each(|class| self.take_kind(class));
            }
            _ if value.is_like_a_class() && self.library.language != Language::Go => {
                self.doubts.push(Doubt::Model(value.name().to_owned()));
                Some(value.name().to_owned())
            }
            _ => self.world.text(&value),
        };
        if name.is_none() {
            self.doubt(Doubt::Kind, &value);
        }
        let name = name.unwrap_or_else(|| UNKNOWN_KIND.to_owned());
        self.query.kind = Some(name.as_str().into()).filter(|_| !name.is_empty());
        self.kind = Some(value);
    }

    /// An unknown part is taken for a value, which it is if the text then parses.
    fn take_gql(&mut self, role: Role, values: &[Known<'s>]) {
        let is_result_type = |it: &&Known<'s>| matches!(&***it, Term::Symbol(path, _) if path.contains("ResultType"));
        let Some(value) = values.iter().find(|it| !is_result_type(it)) else { return };
        let mut holes = Vec::new();
        let text = self.world.text_with(value, &mut |hole| {
            holes.push(hole.clone());
            format!("@hole{}_", holes.len())
        });
        let mut text = (1..=holes.len()).fold(text, |text, at| {
            let hole = format!("@hole{at}_");
            text.replace(&format!("'{hole}'"), &hole)
                .replace(&format!("\"{hole}\""), &hole)
                .replace(&hole, &format!("@value_{at}"))
        });
        if let (Role::GqlTail, Some(kind)) = (role, self.query.kind_name()) {
            text = format!("{} {text}", Query::of_kind(kind));
        }
        match (Written::parse(&text, &Defaults::default()).query, holes.first()) {
            (Ok(query), _) => {
                let own = Defaults { dialect: self.library.dialect(), ..Defaults::default() };
                if let (Err(error), []) = (Written::parse(&text, &own).query, &holes[..]) {
                    self.doubts.push(Doubt::Dialect(error.message));
                }
                self.filters.push((Role::Gql, query.filter.clone()));
                self.projection = query.projection().map(|it| it.name.clone()).collect();
                self.is_keys_only = query.select == Select::Keys;
                self.query = query;
                return;
            }
            (Err(_), Some(hole)) => self.doubt(Doubt::Gql, hole),
            (Err(error), None) => self.doubts.push(Doubt::BadGql(error.message)),
        }
        self.query.kind.get_or_insert(UNKNOWN_KIND.into());
    }

    /// Lists are opened, and what is null is left out.
    pub(super) fn flattened(&mut self, values: &[Known<'s>]) -> Vec<Known<'s>> {
        let mut all = Vec::new();
        for value in values {
            let value = self.world.pick(value);
            match &*value {
                Term::List(items) => {
                    let items = self.world.present(items);
                    all.extend(
                        items.iter().map(|it| self.world.pick(it)).filter(|it| !it.is_null()),
                    );
                }
                Term::Literal(Value::Null) => {}
                _ => all.push(value),
            }
        }
        all
    }

    fn properties(&mut self, values: &[Known<'s>]) -> Vec<String> {
        self.flattened(values).iter().filter_map(|it| self.property(it)).collect()
    }

    /// Notes that `cause` is unknown. If it is a parameter, its callers are the better reason.
    pub(super) fn doubt(&mut self, doubt: Doubt, cause: &Known<'s>) {
        let parameter = self.world.pick(cause).parameter();
        self.needs_callers |= parameter.is_some();
        self.doubts.push(match parameter {
            Some(name) if doubt != Doubt::Kind => Doubt::Parameter(name.to_owned()),
            _ => doubt,
        });
    }

    fn finish(self, site: Spot) -> Decoded {
        let Self { mut query, library, model, doubts, needs_callers, .. } = self;
        query.filter = Filter::all(self.filters.into_iter().map(|(_, filter)| filter));
        let projection: Vec<_> =
            unique(self.projection).iter().map(|it| Ident::from(it.as_str())).collect();
        if self.is_distinct {
            query.distinct_on.clone_from(&projection);
        }
        query.select = if self.is_keys_only { Select::Keys } else { Select::of(projection) };
        Decoded { site, library, query, model, doubts, needs_callers }
    }
}

/// The constants that the Java libraries have for them.
fn metadata_kind(constant: &str) -> Option<&'static str> {
    match constant.strip_suffix("_METADATA_KIND")? {
        "KIND" => Some("__kind__"),
        "PROPERTY" => Some("__property__"),
        "NAMESPACE" => Some("__namespace__"),
        _ => None,
    }
}
