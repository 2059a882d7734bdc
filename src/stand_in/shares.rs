//! From stated shares to tables that say how common each combination of values is.
//!
//! The conditions split a property's values into *classes*, within which no condition can tell one
//! value from another. `state = 2` makes two classes: 2, and all the rest. A *variable* is a choice
//! of one class. A list can hold several values at once, so there each named value is a variable of
//! its own, whose classes are to have it and not to.
//!
//! Properties that some condition names together share a table, which has a *cell* for each way of
//! choosing all their variables. Different tables are independent.

use std::collections::{BTreeMap, BTreeSet};

use super::assumptions::Assumptions;
use super::fitting::{self, ShareTarget};
use super::pool::Pool;
use crate::error::{Cause, Error, Result};
use crate::model::text::joined;
use crate::model::{Entity, Id, Key, Properties, Value};
use crate::query::{Cmp, Filter, Matcher, Op, Operand, Test};

/// Fitting takes time in proportion to a table's cells, so their number is limited.
const MAX_CELLS: usize = 1 << 16;

pub struct ShareVariable {
    /// The position of its property among the kind's.
    pub property: usize,
    pub classes: Vec<Pool>,
    /// Whether it decides only one element of a list, and leaves the others to chance.
    pub is_one_element: bool,
}

pub struct ShareTable {
    pub variables: Vec<ShareVariable>,
    /// The sum of the cells' weights, up to and including each cell.
    pub running_totals: Vec<f64>,
}

impl ShareTable {
    /// The class that a cell has for each variable. A cell's number is read as one digit for each.
    pub fn classes_in(&self, cell: usize) -> impl Iterator<Item = (&ShareVariable, &Pool)> {
        let mut digits = cell;
        self.variables.iter().map(move |variable| {
            let class = &variable.classes[digits % variable.classes.len()];
            digits /= variable.classes.len();
            (variable, class)
        })
    }
}

/// The conditions, by position, that are tied together by the properties which they name.
#[derive(Default)]
struct TiedConditions<'a> {
    positions: BTreeSet<usize>,
    properties: BTreeSet<&'a str>,
}

impl Assumptions {
    /// The number of values that a share such as `"user = @any" = 0.001` gives a property.
    pub(super) fn stated_values(&self, property: &str) -> Option<usize> {
        let mut stated = self.conditions.iter().zip(&self.mark.shares);
        let (_, (_, share)) = stated.find(|(it, _)| of_any_value(it) == Some(property))?;
        Some((1.0 / share).round().min(self.mark.generated as f64) as usize)
    }

    /// `pools` has the default pool of each property, in their order.
    pub(super) fn share_tables(&self, pools: &[Pool]) -> Result<Vec<ShareTable>> {
        let groups = self.tied_conditions()?;
        groups.iter().map(|tied| self.table_for(tied, pools)).collect()
    }

    fn tied_conditions(&self) -> Result<Vec<TiedConditions<'_>>> {
        let mut groups: Vec<TiedConditions<'_>> = Vec::new();
        for (position, condition) in self.conditions.iter().enumerate() {
            if of_any_value(condition).is_some() {
                continue;
            }
            self.check_condition(position)?;

            let mut joined = TiedConditions::default();
            joined.positions.insert(position);
            joined.properties.extend(condition.tests().map(|test| test.property.as_str()));
            let named = joined.properties.clone();
            for group in groups.extract_if(.., |group| !group.properties.is_disjoint(&named)) {
                joined.positions.extend(group.positions);
                joined.properties.extend(group.properties);
            }
            groups.push(joined);
        }
        Ok(groups)
    }

    fn check_condition(&self, position: usize) -> Result<()> {
        let condition = &self.conditions[position];
        if condition.has_bindings() {
            let why = "a parameter can stand only in a single equality, such as `user = @any`";
            return Err(self.fault_in([position], why));
        }
        let is_a_property = |test: &Test| self.properties.iter().any(|it| it.name == test.property);
        if !condition.tests().all(is_a_property) {
            return Err(self.fault_in([position], "a share cannot be about the key"));
        }
        Ok(())
    }

    fn table_for(&self, tied: &TiedConditions<'_>, pools: &[Pool]) -> Result<ShareTable> {
        let conditions: Vec<&Filter> =
            tied.positions.iter().map(|it| &self.conditions[*it]).collect();
        let mut table = ShareTable { variables: Vec::new(), running_totals: Vec::new() };
        for (property, sketch) in self.properties.iter().enumerate() {
            let all_tests = conditions.iter().flat_map(|condition| condition.tests());
            let tests: Vec<&Test> = all_tests.filter(|test| test.property == sketch.name).collect();
            if tests.is_empty() {
                continue;
            }
            if sketch.is_list && tests.iter().all(|test| test.op.is_equality()) {
                table.variables.extend(element_variables(property, &tests));
            } else {
                table.variables.push(value_variable(property, &tests, &pools[property]));
            }
        }

        let classes = table.variables.iter().map(|variable| variable.classes.len());
        let cells = classes.fold(1, usize::saturating_mul);
        if cells > MAX_CELLS {
            let why = "they tie too many conditions together; state fewer conjunctions";
            return Err(self.fault_in(tied.positions.iter().copied(), why));
        }

        let mut total = 0.0;
        for weight in self.fitted_weights(&table, cells, tied)? {
            total += weight;
            table.running_totals.push(total);
        }
        Ok(table)
    }

    fn fitted_weights(
        &self,
        table: &ShareTable,
        cells: usize,
        tied: &TiedConditions<'_>,
    ) -> Result<Vec<f64>> {
        // With nothing stated, the variables are independent.
        let mut independent = Vec::new();
        let mut examples = Vec::new();
        for cell in 0..cells {
            independent.push(table.classes_in(cell).map(|(_, class)| class.weight()).product());
            examples.push(self.example_of(table, cell));
        }

        let positions: Vec<usize> = tied.positions.iter().copied().collect();
        let mut targets = Vec::new();
        for &position in &positions {
            let matcher = Matcher::new(&self.conditions[position]);
            let (_, share) = self.mark.shares[position];
            let is_met = examples.iter().map(|example| matcher.matches(example)).collect();
            targets.push(ShareTarget { share, is_met });
        }

        if let Some(weights) = fitting::fit(&independent, &targets.iter().collect::<Vec<_>>()) {
            return Ok(weights);
        }
        let blamed = fitting::contradiction(&independent, &targets);
        let why = if blamed.len() == 1 { "no data can have it" } else { "they cannot all hold" };
        Err(self.fault_in(blamed.into_iter().map(|target| positions[target]), why))
    }

    /// An entity in a cell. Every condition says the same of it as of any other in that cell.
    fn example_of(&self, table: &ShareTable, cell: usize) -> Entity {
        let mut values: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        for (variable, class) in table.classes_in(cell) {
            let name = &self.properties[variable.property].name;
            values.entry(name).or_default().extend(class.first().cloned());
        }
        entity_with(values)
    }

    fn fault_in(&self, positions: impl IntoIterator<Item = usize>, why: &'static str) -> Error {
        let stated = positions.into_iter().map(|position| &self.mark.shares[position]);
        let shares = joined(stated.map(|(gql, share)| format!("\"{gql}\" = {share}")), ", ");
        Cause::Shares { kind: self.mark.kind.clone(), shares, why }.into()
    }
}

/// The property, if the condition is a single equality with a parameter.
fn of_any_value(condition: &Filter) -> Option<&str> {
    match condition.as_test()? {
        Test { property, op: Op::Compare(Cmp::Eq, Operand::Binding(_)), .. } => Some(property),
        _ => None,
    }
}

/// A variable for each value that the tests look for in a list.
fn element_variables(property: usize, tests: &[&Test]) -> Vec<ShareVariable> {
    let mut variables: Vec<ShareVariable> = Vec::new();
    for value in tests.iter().flat_map(|test| test.op.operands()).flat_map(Operand::values) {
        if variables.iter().any(|known| known.classes[0].first() == Some(value)) {
            continue;
        }
        let usual_share = 1.0 / super::USUAL_VALUES as f64;
        let mut has_it = Pool::default();
        has_it.add(Some(value.clone()), usual_share);
        let mut lacks_it = Pool::default();
        lacks_it.add(None, 1.0 - usual_share);
        variables.push(ShareVariable {
            property,
            classes: vec![has_it, lacks_it],
            is_one_element: true,
        });
    }
    variables
}

/// A variable whose classes are the pool's values, grouped by which of the tests they meet.
fn value_variable(property: usize, tests: &[&Test], pool: &Pool) -> ShareVariable {
    let name = tests[0].property.as_str();
    let matchers: Vec<_> =
        tests.iter().map(|test| Matcher::new(&Filter::Test((*test).clone()))).collect();

    let mut classes: BTreeMap<Vec<bool>, Pool> = BTreeMap::new();
    for (value, weight) in pool.members() {
        let example = entity_with([(name, value.iter().cloned().collect())]);
        let tests_met = matchers.iter().map(|matcher| matcher.matches(&example)).collect();
        classes.entry(tests_met).or_default().add(value.clone(), weight);
    }
    ShareVariable { property, classes: classes.into_values().collect(), is_one_element: false }
}

/// An entity for testing conditions on. A list of one value meets the same as the value alone.
fn entity_with<'a>(values: impl IntoIterator<Item = (&'a str, Vec<Value>)>) -> Entity {
    let mut properties = Properties::default();
    for (name, values) in values {
        properties.set(name, Value::list(values));
    }
    Entity { key: Key::root("Example", Id::Int(1)), properties }
}
