//! A technique, and a flag's condition, as an expression over the fixed files.

use std::ops::Bound::{Excluded, Included, Unbounded};

use super::Language;
use super::signature::Signature;
use super::syntax::Expr::{self, Call, Code, List, Record};
use super::syntax::quoted;
use crate::derive::{Affixes, Derivation, Recipe, Suffixes, Technique};
use crate::model::Value;
use crate::model::text::joined;
use crate::query::calendar::{Unit, Zone};
use crate::query::{Cmp, Filter, Interval, Op, Operand, Test};

/// A token list names its parts, which are declared before it.
pub fn technique(language: Language, recipe: &Recipe, it: &Technique, parts: Vec<Expr>) -> Expr {
    let source = || ("source", it.sources().first().copied().unwrap_or_default().into());
    let truth = |truth| Expr::Value(Value::Bool(truth));
    let search = |name, fold, size: Option<(&'static str, usize)>| {
        let size = size.map(|(name, chars)| (name, Code(chars.to_string())));
        Record(name, [source(), ("fold", truth(fold))].into_iter().chain(size).collect())
    };
    let affixes = |name, it: &Affixes| search(name, it.fold, Some(("longest", it.max)));
    match it {
        Technique::Flag(flag) => Record(
            "Flag",
            vec![(
                "when",
                Scope { language, signature: None }.condition(flag.when()).unwrap_or(nothing()),
            )],
        ),
        Technique::Bitmask(bitmask) => {
            let options = bitmask.options.iter().map(|option| Expr::Value(option.to_value()));
            Record("Bitmask", vec![source(), ("options", List("any", options.collect()))])
        }
        Technique::Buckets(buckets) => {
            let bucket = |(label, interval): &(String, Interval)| {
                let narrow = |code, (side, bound): (&str, Value)| {
                    format!("{code}.{}({})", language.member(side), language.literal(&bound))
                };
                let all = language.pick("Interval()", "Everything()").to_owned();
                let (label, code) = (quoted(label), sides(interval).fold(all, narrow));
                Code(
                    language
                        .pick(format!("Bucket({label}, {code})"), format!("{{{label}, {code}}}")),
                )
            };
            let all = List("Bucket", buckets.buckets().iter().map(bucket).collect());
            let overlapping = ("overlapping", truth(buckets.is_list()));
            Record("Buckets", vec![source(), overlapping, ("buckets", all)])
        }
        Technique::Calendar(it) => Record(
            "Calendar",
            vec![source(), ("unit", unit(it.unit)), ("zone", zone(language, &it.zone))],
        ),
        Technique::Ngrams(it) => {
            let mut fields =
                vec![source(), ("fold", truth(it.fold)), ("n", Code(it.n.to_string()))];
            if it.first_only {
                fields.push(("first_only", truth(true)));
            }
            Record("Ngrams", fields)
        }
        Technique::Words(_) => Record("Words", vec![source()]),
        Technique::Prefixes(it) => affixes("Prefixes", it),
        Technique::Suffixes(Suffixes(it)) => affixes("Suffixes", it),
        Technique::Reversed(it) => search("Reversed", it.fold, None),
        Technique::Extension(it) => search("Extension", it.fold, None),
        Technique::Value(_) => Record("Value", vec![source()]),
        Technique::Tokens(tokens) => {
            let pair = |[first, second]: &[String; 2]| {
                Record("Pair", vec![("first", (**first).into()), ("second", (**second).into())])
            };
            let pairs = List("Pair", tokens.pairs.iter().map(pair).collect());
            Record("Tokens", vec![("parts", List("Part", parts)), ("pairs", pairs)])
        }
        Technique::Sequence(_) => {
            let counter = format!("{}.{}", recipe.kind, recipe.name);
            Record("Sequence", vec![("counter", counter.as_str().into())])
        }
    }
}

/// The methods that narrow a generated `Interval` to this one, each with its argument.
pub fn sides(interval: &Interval) -> impl Iterator<Item = (&'static str, Value)> {
    let ends = [(&interval.low, "at_least", "above"), (&interval.high, "at_most", "below")];
    ends.into_iter().filter_map(|(bound, inclusive, exclusive)| match bound {
        Included(value) => Some((inclusive, value.clone())),
        Excluded(value) => Some((exclusive, value.clone())),
        Unbounded => None,
    })
}

fn unit(unit: Unit) -> Expr {
    unit.keyword().to_lowercase().as_str().into()
}

fn zone(language: Language, zone: &Zone) -> Expr {
    language.pick(zone.name().into(), Call("zone", vec![zone.name().into()]))
}

fn nothing() -> Expr {
    Call("any_of", Vec::new())
}

/// Where an expression stands: in a search function, which has arguments, or outside any.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub language: Language,
    pub signature: Option<&'a Signature>,
}

impl Scope<'_> {
    /// `None` if it has a binding in a place where the language cannot spell one.
    pub fn condition(&self, filter: &Filter) -> Option<Expr> {
        let name = match filter {
            Filter::Test(test) if filter.has_bindings() => return self.test(test),
            // As in the evaluator, a test whose operand is of no use matches nothing.
            Filter::Test(test) => return self.test(test).or(Some(nothing())),
            Filter::And(_) => "all_of",
            Filter::Or(_) => "any_of",
            Filter::Not(..) => "negation",
        };
        Some(Call(
            name,
            filter.children().iter().map(|part| self.condition(part)).collect::<Option<_>>()?,
        ))
    }

    pub fn operand(&self, operand: &Operand) -> Option<Expr> {
        match operand {
            Operand::Value(value) => Some(Expr::Value(value.clone())),
            Operand::Now(offset) => Some(Code(format!("Now({offset})"))),
            Operand::Binding(name) => self.signature?.value_of(name).map(Code),
            Operand::Call(name, arguments) if name == "KEY" => {
                let mut path =
                    arguments.iter().map(|it| self.operand(it)).collect::<Option<Vec<_>>>()?;
                // The project and the database are the client's.
                let namespace = path.drain(..3).next_back()?;
                let path = self.language.pick(Expr::Tuple(path.clone()), List("any", path));
                let [path, namespace] = [path, namespace].map(|it| self.language.render(&it, 0));
                Some(Code(self.language.pick(
                    format!("Key({path}, {namespace})"),
                    format!("Key{{{path}, {namespace}}}"),
                )))
            }
            Operand::Call(..) | Operand::List(_) => None,
        }
    }

    /// What CONCAT takes from a binding is the user's text, so it is quoted.
    pub fn pattern(&self, pattern: &Operand, escape: Option<char>) -> Option<Expr> {
        let part = |part: &Operand| match part {
            Operand::Binding(_) if escape.is_none() => {
                Some(Call("quote", vec![self.operand(part)?]))
            }
            _ => Some(part.value()?.as_text()?.into()),
        };
        match pattern {
            Operand::Binding(_) => self.operand(pattern),
            Operand::Call(name, parts) if name == "CONCAT" => {
                let parts = parts.iter().map(part).collect::<Option<Vec<_>>>()?;
                let sum = joined(parts.iter().map(|it| self.language.render(it, 0)), " + ");
                Some(self.language.pick(Code(sum), Call("concat", parts)))
            }
            _ => part(pattern),
        }
    }

    fn test(&self, Test { property, op, .. }: &Test) -> Option<Expr> {
        let call = |name, rest: Vec<Expr>| {
            Call(name, [property.as_str().into()].into_iter().chain(rest).collect())
        };
        let compare =
            |sign: &str, with| Some(call("compare", vec![sign.into(), self.operand(with)?]));
        let members = |list: &Operand| match list {
            Operand::Binding(_) => Some(vec![Expr::Spread(Box::new(self.operand(list)?))]),
            _ => list.members().iter().map(|it| self.operand(it)).collect(),
        };
        Some(match op {
            Op::Compare(cmp, with) => compare(sign(*cmp), with)?,
            Op::In(list) => call("is_in", members(list)?),
            Op::NotIn(list) => call("not_in", members(list)?),
            Op::Between(low, high) => {
                Call("all_of", vec![compare(">=", low)?, compare("<=", high)?])
            }
            Op::HasAncestor(Operand::Value(other)) if !matches!(other, Value::Key(_)) => {
                return None;
            }
            Op::HasAncestor(key) => Call("has_ancestor", vec![self.operand(key)?]),
            Op::Like { pattern, escape, fold } => {
                let mut arguments = vec![self.pattern(pattern, *escape)?];
                if escape.is_some() || self.language == Language::Go {
                    arguments.push(String::from_iter(escape).as_str().into());
                }
                call(if *fold { "ilike" } else { "like" }, arguments)
            }
            Op::Match(phrase) => call(
                "has_words",
                vec![self.pattern(phrase, None).filter(|_| !matches!(phrase, Operand::Call(..)))?],
            ),
            Op::Missing => call("is_missing", Vec::new()),
            Op::Within(calendar, moment) => call(
                "same_period",
                vec![
                    unit(calendar.unit),
                    zone(self.language, &calendar.zone),
                    self.operand(moment)?,
                ],
            ),
        })
    }
}

pub fn sign(cmp: Cmp) -> &'static str {
    match cmp {
        Cmp::Eq => "=",
        Cmp::Ne => "!=",
        Cmp::Lt => "<",
        Cmp::Le => "<=",
        Cmp::Gt => ">",
        Cmp::Ge => ">=",
    }
}
