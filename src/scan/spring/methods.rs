//! The query that Spring makes for one method of a repository, from its `@Query` or from its name.

use super::Repository;
use super::entity::SpringEntity;
use super::finder::FinderName;
use super::java::{JavaFiles, JavaNode, StepBudget, last_part};
use crate::model::{Value, unique};
use crate::query::lexer::is_listed;
use crate::query::{
    Defaults, Dialect, Filter, Op, Operand, Paging, Query, Select, Sort, Written, quote_kind,
};
use crate::scan::Doubt;

/// A method that returns one of these asks for the keys alone.
const NUMBERS: &str = "int long Integer Long";
/// These results, and the entity itself, need whole entities.
const PLAIN_RESULTS: &str = "void boolean Boolean Object ?";

/// A query, before any sort that a caller adds.
pub struct MethodQuery<'a> {
    pub entity: SpringEntity<'a>,
    pub query: Query,
    pub doubts: Vec<Doubt>,
    /// The keyword for which the library raises an error in place of sending the query.
    pub refused_keyword: Option<&'static str>,
    /// Whether it is written as GQL. A caller's sort then names properties as they are stored.
    is_gql: bool,
}

impl<'a> MethodQuery<'a> {
    /// The query for all of a class's entities.
    pub fn all_of(entity: &SpringEntity<'a>) -> Self {
        let (query, doubt) = entity.all();
        let doubts = doubt.into_iter().collect();
        Self { entity: entity.clone(), query, doubts, refused_keyword: None, is_gql: false }
    }

    pub fn of(method: JavaNode<'a>, repository: &Repository<'a>, java: &'a JavaFiles<'a>) -> Self {
        if let Some(annotation) = method.annotation("Query") {
            let mut written = Self { is_gql: true, ..Self::all_of(&repository.entity) };
            written.read_gql(annotation, java);
            return written;
        }

        let result = result_type(method);
        let result_name = result.map_or("", JavaNode::raw_type);
        let result_class = SpringEntity::named(java, result_name, method);
        // A finder may narrow its result to a subclass, and then queries that.
        let is_entity = result_class.is_or_extends(repository.entity.name);
        let mut derived = Self::all_of(if is_entity { &result_class } else { &repository.entity });

        let name = FinderName::read(method.name());
        derived.add_clauses(&name);
        if name.counts || is_listed(NUMBERS, last_part(result_name)) {
            derived.query.select = Select::Keys;
        } else if !is_entity && !repository.is_own_result(result_name, method) {
            derived.project(java.class(result_name, method));
        }
        derived
    }

    fn read_gql(&mut self, annotation: JavaNode<'a>, java: &'a JavaFiles<'a>) {
        let value = annotation.argument("value");
        let text = value.and_then(|value| java.string(value, &mut StepBudget::default()));
        let Some(text) = text.and_then(|text| with_kinds(&text, annotation, java)) else {
            self.doubts.push(Doubt::Gql);
            return;
        };
        let gql = without_expressions(text.trim().trim_end_matches(';'));
        match Written::parse(&gql, &Defaults::default()).query {
            Ok(query) => {
                // GQL has the stored names, so a class that is not in the source takes nothing away.
                self.doubts.clear();
                self.query = query;
                let in_cloud = Defaults { dialect: Dialect::Cloud, ..Defaults::default() };
                if let Err(error) = Written::parse(&gql, &in_cloud).query {
                    self.doubts.push(Doubt::Dialect(error.message));
                }
            }
            Err(error) => self.doubts.push(Doubt::BadGql(error.message)),
        }
    }

    fn add_clauses(&mut self, name: &FinderName<'_>) {
        let mut filters = Vec::new();
        for condition in &name.conditions {
            let Some(property) = self.stored_path(condition.property) else { continue };
            // A binding gets its name once all the site's shapes are known.
            let mut operand = Operand::Binding(String::new());
            if condition.is_with_null {
                operand = Operand::Value(Value::Null);
            }
            filters.push(Filter::test(&property, Op::Compare(condition.cmp, operand)));
        }
        filters.push(std::mem::take(&mut self.query.filter));
        self.query.filter = Filter::all(filters);

        for (spelt, direction) in &name.sorts {
            if let Some(property) = self.stored_path(spelt) {
                self.query.order.push(Sort::new(&property, *direction));
            }
        }
        self.query.paging = Paging::limited(name.limit);
        self.refused_keyword = name.refused_keyword;
    }

    /// A name that is no field's leaves a doubt, since the method may have a query from elsewhere.
    fn stored_path(&mut self, spelt: &str) -> Option<String> {
        let path = self.entity.stored_path(spelt);
        if path.is_none() {
            self.doubts.push(Doubt::Property);
        }
        path
    }

    /// A result that is an interface of getters is fetched by a projection of their properties.
    fn project(&mut self, result: Option<JavaNode<'a>>) {
        let interface = match result {
            Some(it) if it.kind() == "interface_declaration" && it.supertypes().is_empty() => it,
            _ => return self.doubts.push(Doubt::Property),
        };
        let getters = interface.abstract_methods();
        // An expression may read any field, so Spring fetches the whole entity for it.
        if getters.iter().any(|getter| getter.annotation("Value").is_some()) {
            return;
        }
        let mut properties = Vec::new();
        for getter in getters {
            let spelt = getter.name().strip_prefix("get").or(getter.name().strip_prefix("is"));
            properties.extend(spelt.and_then(|spelt| self.stored_path(spelt)));
        }
        self.query.select =
            Select::of(unique(properties).iter().map(|it| it.as_str().into()).collect());
    }

    /// The query with a caller's sorts after its own. `None` if one of them names no field.
    pub fn sorted_by(&self, order: &[Sort]) -> Option<Query> {
        let mut query = self.query.clone();
        for Sort { property, direction, .. } in order {
            let stored =
                if self.is_gql { property.clone() } else { self.entity.stored_path(property)? };
            query.order.push(Sort::new(&stored, *direction));
        }
        Some(query)
    }
}

impl<'a> Repository<'a> {
    /// Whether a method's result is the entity under some other name, or is no row at all.
    fn is_own_result(&self, name: &str, method: JavaNode<'a>) -> bool {
        let interface = method.enclosing_type();
        is_listed(PLAIN_RESULTS, name)
            || self.entity.is_or_extends(last_part(name))
            || interface.is_some_and(|it| it.type_parameter_position(name).is_some())
    }
}

/// What a method gives for each row. For `Page<Book>` and `Book[]`, that is `Book`.
fn result_type(method: JavaNode<'_>) -> Option<JavaNode<'_>> {
    let mut result = method.field("type")?;
    while let Some(inner) = result.type_arguments().pop() {
        result = inner;
    }
    Some(result)
}

/// Puts the kind in place of each class, which is written as `|com.shop.Book|`.
fn with_kinds<'a>(gql: &str, user: JavaNode<'a>, java: &'a JavaFiles<'a>) -> Option<String> {
    let mut text = gql.to_owned();
    for word in gql.split_whitespace() {
        let word = word.trim_end_matches(';');
        let Some(name) = word.strip_prefix('|').and_then(|it| it.strip_suffix('|')) else {
            continue;
        };
        let class = java.class(name, user)?;
        let (all, None) = SpringEntity::named(java, class.name(), class).all() else { return None };
        text = text.replace(word, &quote_kind(all.kind_name()?));
    }
    Some(text)
}

/// Puts a binding in place of each expression, such as `:#{#user.name}`, as Spring itself does.
fn without_expressions(gql: &str) -> String {
    let mut text = gql.to_owned();
    for number in 1.. {
        let Some(start) = text.find(":#{").or(text.find("?#{")) else { break };
        let Some(length) = text[start..].find('}') else { break };
        text.replace_range(start..=start + length, &format!("@value_{number}"));
    }
    text
}
