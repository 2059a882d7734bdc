//! Changes that the server makes to a property, from the value that it has.
//!
//! Unlike an index, a transform takes the integer 3 and the double 3.0 for the same number.

use std::cmp::Ordering;

use super::partitions::PartitionMap;
use super::paths::PropertyPath;
use super::status::{Result, invalid, require};
use crate::model::{Field, Properties, Value};
use crate::wire::pb;
use crate::wire::pb::transform::{Change, ServerValue};

pub struct Transform {
    path: PropertyPath,
    operation: TransformOperation,
}

enum TransformOperation {
    SetToRequestTime,
    Increment(Field),
    Maximum(Field),
    Minimum(Field),
    AppendMissing(Vec<Field>),
    RemoveAll(Vec<Field>),
}

impl Transform {
    pub fn read(transform: pb::Transform, partitions: &PartitionMap) -> Result<Self> {
        use TransformOperation::*;

        let pb::Transform { property, change } = transform;
        let operation = match change {
            Some(Change::SetToServerValue(which)) if which == ServerValue::RequestTime as i32 => {
                SetToRequestTime
            }
            Some(Change::Increment(value)) => Increment(read_number(value, partitions)?),
            Some(Change::Maximum(value)) => Maximum(read_number(value, partitions)?),
            Some(Change::Minimum(value)) => Minimum(read_number(value, partitions)?),
            Some(Change::AppendMissingElements(list)) => {
                AppendMissing(read_list(list, partitions)?)
            }
            Some(Change::RemoveAllFromArray(list)) => RemoveAll(read_list(list, partitions)?),
            _ => return Err(invalid(format!("the transform of {property} says nothing to do"))),
        };
        Ok(Self { path: PropertyPath::parse(&property)?, operation })
    }

    /// How much it counts towards an entity's limit on transforms. Each element of a list counts.
    pub fn weight(&self) -> usize {
        use TransformOperation::*;

        match &self.operation {
            AppendMissing(elements) | RemoveAll(elements) => elements.len().max(1),
            SetToRequestTime | Increment(_) | Maximum(_) | Minimum(_) => 1,
        }
    }

    /// Returns the transform's result, which is the new value, or null for a list.
    pub fn apply(&self, properties: &mut Properties, now: i64) -> Value {
        use TransformOperation::*;

        let old = self.path.get(properties);
        let new = match &self.operation {
            // The API gives the request's time to the millisecond.
            SetToRequestTime => Value::Timestamp(now - now.rem_euclid(1000)).into(),
            Increment(operand) => increment(old, operand),
            Maximum(operand) => extreme(old, operand, Ordering::Greater),
            Minimum(operand) => extreme(old, operand, Ordering::Less),
            AppendMissing(wanted) => {
                let mut elements = elements_of(old);
                for field in wanted {
                    if !contains(&elements, field) {
                        elements.push(field.clone());
                    }
                }
                Value::List(elements).into()
            }
            RemoveAll(unwanted) => {
                let mut elements = elements_of(old);
                elements.retain(|element| !contains(unwanted, element));
                Value::List(elements).into()
            }
        };

        let result = match &new.value {
            Value::List(_) => Value::Null,
            value => value.clone(),
        };
        self.path.set(properties, new);
        result
    }
}

fn read_number(value: pb::Value, partitions: &PartitionMap) -> Result<Field> {
    let field = partitions.value_in(value)?;
    let is_number = as_double(&field.value).is_some();
    require(is_number, "a transform's operand must be an integer or a double")?;
    Ok(field)
}

fn read_list(list: pb::ArrayValue, partitions: &PartitionMap) -> Result<Vec<Field>> {
    list.values.into_iter().map(|value| partitions.value_in(value)).collect()
}

/// Two integers give an integer, which stops at its limits. A property that is no number is
/// replaced by the operand.
fn increment(old: Option<&Field>, operand: &Field) -> Field {
    let Some(old) = old else { return operand.clone() };
    let sum = match (&old.value, &operand.value) {
        (Value::Int(a), Value::Int(b)) => Value::Int(a.saturating_add(*b)),
        (a, b) => match (as_double(a), as_double(b)) {
            (Some(a), Some(b)) => Value::Double(a + b),
            _ => return operand.clone(),
        },
    };
    Field { value: sum, ..old.clone() }
}

/// Takes the operand if it compares with the old value as `wanted`, or if that is no number. NaN
/// wins against any number.
fn extreme(old: Option<&Field>, operand: &Field, wanted: Ordering) -> Field {
    let Some(old) = old else { return operand.clone() };
    let takes_operand = match compare_numbers(&operand.value, &old.value) {
        Some(order) => order == wanted,
        // One of them is NaN, or the old value is no number. Only an old NaN is kept.
        None => !as_double(&old.value).is_some_and(f64::is_nan),
    };
    if takes_operand { operand.clone() } else { old.clone() }
}

/// A property that is no list counts as an empty one.
fn elements_of(field: Option<&Field>) -> Vec<Field> {
    match field.map(|field| &field.value) {
        Some(Value::List(elements)) => elements.clone(),
        _ => Vec::new(),
    }
}

fn contains(elements: &[Field], wanted: &Field) -> bool {
    elements.iter().any(|element| match compare_numbers(&element.value, &wanted.value) {
        Some(order) => order.is_eq(),
        None => element.value == wanted.value,
    })
}

fn as_double(value: &Value) -> Option<f64> {
    match value {
        Value::Int(n) => Some(*n as f64),
        Value::Double(x) => Some(*x),
        _ => None,
    }
}

/// `None` if either is NaN or is no number.
fn compare_numbers(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Int(a), Value::Double(b)) => {
            // A large integer is rounded on its way to a double, so a tie is settled as integers.
            let as_doubles = (*a as f64).partial_cmp(b)?;
            Some(as_doubles.then(i128::from(*a).cmp(&(*b as i128))))
        }
        (Value::Double(_), Value::Int(_)) => compare_numbers(b, a).map(Ordering::reverse),
        _ => as_double(a)?.partial_cmp(&as_double(b)?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_and_a_double_are_compared_exactly() {
        let double = Value::Double(9_007_199_254_740_992.0);
        let [same, next] = [9_007_199_254_740_992, 9_007_199_254_740_993].map(Value::Int);
        assert_eq!(compare_numbers(&same, &double), Some(Ordering::Equal));
        assert_eq!(compare_numbers(&next, &double), Some(Ordering::Greater));
        assert_eq!(compare_numbers(&double, &next), Some(Ordering::Less));
    }
}
