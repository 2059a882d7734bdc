//! A filter and its operands, as expressions over the conditions of the fixed files.
//!
//! Each method gives `None` if a binding stands where the language cannot spell one.

use super::Language;
use super::signature::Signature;
use super::syntax::Expression::{self, Call, Code};
use crate::model::Value;
use crate::model::text::joined;
use crate::query::calendar::{Unit, Zone};
use crate::query::{Filter, Op, Operand, Test};

/// Spells filters for one place in the code.
#[derive(Clone, Copy)]
pub struct ConditionWriter<'a> {
    pub language: Language,
    /// The arguments that bindings stand for. Outside a search function there are none.
    pub signature: Option<&'a Signature>,
}

impl ConditionWriter<'_> {
    pub fn condition(&self, filter: &Filter) -> Option<Expression> {
        let combinator = match filter {
            Filter::Test(test) if filter.has_bindings() => return self.test(test),
            // As in the evaluator, a test whose operand is of no use matches nothing.
            Filter::Test(test) => return Some(self.test(test).unwrap_or_else(matching_nothing)),
            Filter::And(_) => "all_of",
            Filter::Or(_) => "any_of",
            Filter::Not(..) => "negation",
        };

        let mut parts = Vec::new();
        for part in filter.children() {
            parts.push(self.condition(part)?);
        }
        Some(Call(combinator, parts))
    }

    fn test(&self, test: &Test) -> Option<Expression> {
        let property = test.property.as_str();
        let condition = match &test.op {
            Op::Compare(cmp, operand) => self.comparison(property, cmp.symbol(), operand)?,
            Op::In(list) => call_on(property, "is_in", self.members(list)?),
            Op::NotIn(list) => call_on(property, "not_in", self.members(list)?),
            Op::Between(low, high) => {
                let from = self.comparison(property, ">=", low)?;
                let to = self.comparison(property, "<=", high)?;
                Call("all_of", vec![from, to])
            }
            Op::HasAncestor(Operand::Value(other)) if !matches!(other, Value::Key(_)) => {
                return None;
            }
            Op::HasAncestor(key) => Call("has_ancestor", vec![self.operand(key)?]),
            Op::Like { pattern, escape, fold } => {
                let mut arguments = vec![self.pattern(pattern, *escape)?];
                // Go has no optional arguments, so it gets an empty escape.
                if escape.is_some() || self.language == Language::Go {
                    arguments.push(Expression::text(&String::from_iter(escape)));
                }
                call_on(property, if *fold { "ilike" } else { "like" }, arguments)
            }
            Op::Match(Operand::Call(..)) => return None,
            Op::Match(phrase) => call_on(property, "has_words", vec![self.pattern(phrase, None)?]),
            Op::Missing => call_on(property, "is_missing", Vec::new()),
            Op::Near { .. } | Op::InBox { .. } => {
                call_on(property, "is_within", vec![self.area(&test.op)?])
            }
            Op::InPeriod(calendar, moment) => {
                let zone = zone(self.language, &calendar.zone);
                let arguments = vec![unit(calendar.unit), zone, self.operand(moment)?];
                call_on(property, "same_period", arguments)
            }
        };
        Some(condition)
    }

    /// The area of a WITHIN, by its variable if it has one.
    pub fn area(&self, op: &Op) -> Option<Expression> {
        match self.area_variable(op) {
            Some(variable) => Some(Code(variable.to_owned())),
            None => self.new_area(op),
        }
    }

    /// The line that sets the variable of a clause's area, or nothing if it has no such variable.
    pub fn area_declaration(&self, clause: &Filter) -> Option<String> {
        let Some(Test { op, .. }) = clause.as_test() else { return Some(String::new()) };
        let Some(variable) = self.area_variable(op) else { return Some(String::new()) };
        let area = self.language.render(&self.new_area(op)?);
        Some(format!("{variable} {} {area}\n", self.language.pick("=", ":=")))
    }

    fn area_variable(&self, op: &Op) -> Option<&str> {
        let (_, variable) = self.signature?.areas.iter().find(|(own, _)| own == op)?;
        Some(variable)
    }

    fn new_area(&self, op: &Op) -> Option<Expression> {
        let function = if matches!(op, Op::Near { .. }) { "circle_around" } else { "box_between" };
        let operands = op.operands().map(|operand| self.operand(operand));
        Some(Call(function, operands.collect::<Option<_>>()?))
    }

    fn comparison(&self, property: &str, sign: &str, operand: &Operand) -> Option<Expression> {
        Some(call_on(property, "compare", vec![Expression::text(sign), self.operand(operand)?]))
    }

    /// A list as the last arguments of a call.
    fn members(&self, list: &Operand) -> Option<Vec<Expression>> {
        match list {
            Operand::Binding(_) => Some(vec![Expression::Spread(Box::new(self.operand(list)?))]),
            _ => self.operands(list.members()),
        }
    }

    fn operands(&self, operands: &[Operand]) -> Option<Vec<Expression>> {
        operands.iter().map(|operand| self.operand(operand)).collect()
    }

    pub fn operand(&self, operand: &Operand) -> Option<Expression> {
        match operand {
            Operand::Value(value) => Some(Expression::Literal(value.clone())),
            Operand::Now(offset) => Some(Code(format!("Now({offset})"))),
            Operand::Binding(name) => self.signature?.value_of(name).map(Code),
            Operand::Call(name, arguments) if name == "KEY" => self.key(arguments),
            Operand::Call(name, degrees) if name == "GEOPT" => self.point(degrees),
            Operand::Call(..) | Operand::List(_) => None,
        }
    }

    fn point(&self, degrees: &[Operand]) -> Option<Expression> {
        let [latitude, longitude] = self.operands(degrees)?.try_into().ok()?;
        Some(Expression::Record("GeoPoint", vec![("latitude", latitude), ("longitude", longitude)]))
    }

    /// Spells a `KEY(…)` from its arguments: the three names of its partition, and then its path.
    fn key(&self, arguments: &[Operand]) -> Option<Expression> {
        // The project and the database are the client's.
        let [_project, _database, namespace, path @ ..] = arguments else { return None };
        let namespace = self.language.render(&self.operand(namespace)?);
        let path = self.operands(path)?;

        let code = if self.language == Language::Go {
            let path = self.language.render(&Expression::list("any", path));
            format!("Key{{{path}, {namespace}}}")
        } else {
            let path = self.language.render(&Expression::Tuple(path));
            format!("Key({path}, {namespace})")
        };
        Some(Code(code))
    }

    /// A binding alone is a whole pattern, wildcards and all.
    pub fn pattern(&self, pattern: &Operand, escape: Option<char>) -> Option<Expression> {
        match pattern {
            Operand::Binding(_) => self.operand(pattern),
            Operand::Call(name, parts) if name == "CONCAT" => self.concatenation(parts, escape),
            _ => fixed_text(pattern),
        }
    }

    /// What CONCAT takes from a binding is the user's text, so its wildcards are quoted.
    fn concatenation(&self, parts: &[Operand], escape: Option<char>) -> Option<Expression> {
        let mut spelled = Vec::new();
        for part in parts {
            spelled.push(match part {
                Operand::Binding(_) if escape.is_none() => Call("quote", vec![self.operand(part)?]),
                _ => fixed_text(part)?,
            });
        }

        // gofmt spaces a sum by its depth, so Go calls a function.
        if self.language == Language::Go {
            return Some(Call("concat", spelled));
        }
        Some(Code(joined(spelled.iter().map(|part| self.language.render(part)), " + ")))
    }
}

/// A call whose first argument is the property that it tests.
fn call_on(property: &str, function: &'static str, rest: Vec<Expression>) -> Expression {
    let mut arguments = vec![Expression::text(property)];
    arguments.extend(rest);
    Call(function, arguments)
}

fn fixed_text(operand: &Operand) -> Option<Expression> {
    operand.value()?.as_text().map(Expression::text)
}

/// An OR of no conditions, which no entity meets.
pub fn matching_nothing() -> Expression {
    Call("any_of", Vec::new())
}

pub fn unit(unit: Unit) -> Expression {
    Expression::text(&unit.keyword().to_lowercase())
}

pub fn zone(language: Language, zone: &Zone) -> Expression {
    let name = Expression::text(zone.name());
    if language == Language::Go { Call("zone", vec![name]) } else { name }
}
