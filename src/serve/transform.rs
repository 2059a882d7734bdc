//! Changes that the server makes to a property, from the value that it has.

use std::cmp::Ordering;

use super::paths::Path;
use super::places::Places;
use super::status::{Result, invalid, require};
use crate::model::{Field, Properties, Value};
use crate::wire::pb;
use crate::wire::pb::transform::{Change, ServerValue};

pub struct Transform {
    path: Path,
    step: Step,
}

enum Step {
    RequestTime,
    Add(Field),
    /// Takes the operand if it is further this way.
    Towards(Ordering, Field),
    Append(Vec<Field>),
    Remove(Vec<Field>),
}

impl Transform {
    pub fn read(
        pb::Transform { property, change }: pb::Transform,
        places: &Places,
    ) -> Result<Self> {
        let number = |value| {
            let field = places.value_in(value)?;
            require(
                as_double(&field.value).is_some(),
                "a transform's operand must be an integer or a double",
            )
            .map(|()| field)
        };
        let elements = |list: pb::ArrayValue| {
            list.values.into_iter().map(|it| places.value_in(it)).collect::<Result<_>>()
        };
        let step = match change {
            Some(Change::SetToServerValue(which)) if which == ServerValue::RequestTime as i32 => {
                Step::RequestTime
            }
            Some(Change::Increment(by)) => Step::Add(number(by)?),
            Some(Change::Maximum(of)) => Step::Towards(Ordering::Greater, number(of)?),
            Some(Change::Minimum(of)) => Step::Towards(Ordering::Less, number(of)?),
            Some(Change::AppendMissingElements(list)) => Step::Append(elements(list)?),
            Some(Change::RemoveAllFromArray(list)) => Step::Remove(elements(list)?),
            _ => return Err(invalid(format!("the transform of {property} says nothing to do"))),
        };
        Ok(Self { path: Path::parse(&property)?, step })
    }

    /// Returns its result: the new value, or null for a list.
    pub fn apply(&self, properties: &mut Properties, now: i64) -> Value {
        let old = self.path.get(properties);
        let number = old.filter(|old| as_double(&old.value).is_some());
        let mut elements = match old.map(|old| &old.value) {
            Some(Value::List(elements)) => elements.clone(),
            _ => Vec::new(),
        };
        let new: Field = match (&self.step, number) {
            (Step::RequestTime, _) => Value::Timestamp(now - now.rem_euclid(1000)).into(),
            (Step::Add(operand) | Step::Towards(_, operand), None) => operand.clone(),
            (Step::Add(operand), Some(old)) => {
                Field { value: sum(&old.value, &operand.value), ..old.clone() }
            }
            (Step::Towards(way, operand), Some(old)) => {
                let is_further = compare(&operand.value, &old.value)
                    .map_or(!is_nan(&old.value), |order| order == *way);
                if is_further { operand.clone() } else { old.clone() }
            }
            (Step::Append(wanted), _) => {
                for field in wanted {
                    if !elements.iter().any(|it| is_same(&it.value, &field.value)) {
                        elements.push(field.clone());
                    }
                }
                Value::List(elements).into()
            }
            (Step::Remove(unwanted), _) => {
                elements
                    .retain(|it| !unwanted.iter().any(|field| is_same(&it.value, &field.value)));
                Value::List(elements).into()
            }
        };
        let result =
            if matches!(new.value, Value::List(_)) { Value::Null } else { new.value.clone() };
        self.path.set(properties, Some(new));
        result
    }
}

fn as_double(value: &Value) -> Option<f64> {
    match value {
        Value::Int(n) => Some(*n as f64),
        Value::Double(x) => Some(*x),
        _ => None,
    }
}

fn is_nan(value: &Value) -> bool {
    as_double(value).is_some_and(f64::is_nan)
}

fn sum(a: &Value, b: &Value) -> Value {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Value::Int(a.saturating_add(*b)),
        _ => Value::Double([a, b].into_iter().filter_map(as_double).sum()),
    }
}

/// As numbers, whatever their types. `None` if one is not a number.
fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        _ => as_double(a)?.partial_cmp(&as_double(b)?),
    }
}

fn is_same(a: &Value, b: &Value) -> bool {
    compare(a, b).map_or_else(|| a == b, Ordering::is_eq)
}
