//! Vectors for the query side: a call of the generated code, and what dslens looks up for the
//! clause that it stands for.

use std::ops::Bound::{Excluded, Included, Unbounded};

use serde_json::{Value as Json, json};

use super::declare::sides;
use crate::derive::{Derivation, Lookup, Recipe, SequenceState, Technique, Terms, Tokens};
use crate::formats::rest::value_to_json;
use crate::model::{Entity, KEY, KindStats, Value, time};
use crate::plan::{Planner, Statistics};
use crate::query::calendar::Calendar;
use crate::query::pattern::Pattern;
use crate::query::{Filter, Interval, Op, Operand, Paging, Query, ValueSet};
use crate::rules::Profile;

/// How many values of a property are searched for.
const SPREAD: usize = 24;

/// The method's name and arguments, and the same as a clause.
type Question = (&'static str, Vec<Value>, Filter);

pub fn term(value: &Value) -> Json {
    match value {
        Value::Text(text) => text.as_str().into(),
        Value::Bool(truth) => (*truth).into(),
        other => other.as_int().into(),
    }
}

pub fn values_of(entities: &[Entity], path: &str) -> Vec<Value> {
    let mut values: Vec<_> = entities.iter().flat_map(|it| it.indexed_values(path)).collect();
    values.sort_by(Value::index_cmp);
    values.dedup();
    values
}

pub fn cases(recipe: &Recipe, entities: &[Entity]) -> Vec<Json> {
    let case = |part: &str, call: &str, arguments: &[Value], expected: Json| {
        let arguments: Json = arguments.iter().map(value_to_json).collect();
        json!({"kind": recipe.kind, "name": recipe.name, "part": part, "call": call, "arguments": arguments, "expected": expected})
    };
    let ask = |part: &str, technique: &Technique, answers: &dyn Derivation| -> Vec<Json> {
        let answer = |(call, arguments, clause): Question| {
            Some(case(
                part,
                call,
                &arguments,
                answers.lookup(&clause).map_or(Some(Json::Null), expected)?,
            ))
        };
        questions(technique, entities).into_iter().filter_map(answer).collect()
    };
    match &recipe.technique {
        Technique::Tokens(tokens) => {
            let alone: Vec<_> = (tokens.parts.iter())
                .map(|part| Tokens { parts: vec![part.clone()], pairs: Vec::new() })
                .collect();
            let each = tokens.parts.iter().zip(&alone);
            let mut all: Vec<_> =
                each.flat_map(|(part, it)| ask(&part.label, &part.technique, it)).collect();
            for entity in entities.iter().take(SPREAD) {
                let mut required = Vec::new();
                for part in alone.iter().rev() {
                    let most = required.len() + 2;
                    part.derive(entity, &mut |term| required.push(term.to_value()));
                    required.truncate(most);
                }
                let texts = required.iter().filter_map(Value::as_text).map(str::to_owned);
                all.push(case("", "combine", &required, tokens.combine(texts.collect()).into()));
            }
            all
        }
        Technique::Sequence(_) => {
            let pages = [(1, 1), (2000, 20)].into_iter().filter_map(|(offset, limit)| {
                let arguments = [offset, limit].map(|n: u32| Value::Int(n.into()));
                Some(case("", "page", &arguments, expected(page(recipe, offset, limit)?)?))
            });
            pages.chain([case("", "allocate", &[Value::Int(3)], (1..=3).collect())]).collect()
        }
        technique => ask("", technique, &**technique),
    }
}

/// `None` if JSON has no plain spelling for a term.
fn expected(Lookup { terms, exact }: Lookup) -> Option<Json> {
    let (mode, terms) = match terms {
        Terms::All(terms) => ("all", terms),
        Terms::Any(terms) => ("any", terms),
        Terms::Range(interval) => ("range", sides(&interval).map(|(_, bound)| bound).collect()),
    };
    let terms: Vec<_> = terms.iter().map(term).collect();
    (!terms.contains(&Json::Null)).then(|| json!({"mode": mode, "terms": terms, "exact": exact}))
}

fn spread<T>(items: Vec<T>) -> Vec<T> {
    let step = items.len().div_ceil(SPREAD).max(1);
    items.into_iter().step_by(step).collect()
}

fn questions(technique: &Technique, entities: &[Entity]) -> Vec<Question> {
    let source = technique.sources().first().copied().unwrap_or_default();
    let values = values_of(entities, source);
    let texts = || spread(values.iter().filter_map(Value::as_text).collect()).into_iter();
    let likes = |fold: bool| {
        let like = |pattern: String| {
            let op =
                Op::Like { pattern: Operand::Value(Value::text(&pattern)), escape: None, fold };
            ("like", vec![Value::Text(pattern)], Filter::test(source, op))
        };
        texts().flat_map(patterns).map(like).collect()
    };
    let one_of =
        |values: &[Value]| ("one_of", values.to_vec(), Filter::one_of(source, values.to_vec()));
    match technique {
        Technique::Flag(flag) => vec![
            ("holds", vec![Value::Bool(true)], flag.saved().clone()),
            ("holds", vec![Value::Bool(false)], flag.saved().clone().negated()),
        ],
        Technique::Bitmask(bitmask) => {
            let mut options: Vec<_> = bitmask.options.iter().map(|it| it.to_value()).collect();
            options.push(Value::Null);
            (2..=options.len()).flat_map(|size| options.windows(size)).map(one_of).collect()
        }
        Technique::Value(_) => spread(values.chunks(2).collect()).into_iter().map(one_of).collect(),
        Technique::Buckets(buckets) => {
            let mut bounds = values.clone();
            bounds.retain(|it| matches!(it, Value::Int(_) | Value::Double(_) | Value::Text(_)));
            let within = |interval: Interval| {
                let arguments = sides(&interval).flat_map(|(side, it)| [Value::text(side), it]);
                ("within", arguments.collect(), interval.to_filter(source))
            };
            let aligned = buckets.buckets().iter().map(|(_, it)| it.clone()).collect();
            let proper = |it: &Interval| ValueSet::from(it.clone()).points().is_none();
            spread(aligned)
                .into_iter()
                .chain(intervals(&spread(bounds)))
                .filter(proper)
                .map(within)
                .collect()
        }
        Technique::Calendar(it) => {
            let calendar = Calendar { unit: it.unit, zone: it.zone.clone() };
            let moments = values.iter().filter(|it| matches!(it, Value::Timestamp(_)));
            let about = |at: i64| {
                let period = calendar.period(at)?;
                let op = Op::Within(calendar.clone(), Operand::Value(Value::Timestamp(at)));
                let long = period.end + (period.end - period.start) * 40;
                let spans = [(period.start, period.end), (at, period.end + 1), (at, long)];
                let valid = spans
                    .into_iter()
                    .filter(|(a, b)| time::RANGE.contains(a) && time::RANGE.contains(b));
                let between = valid.map(|(start, end)| {
                    let (start, end) = (Value::Timestamp(start), Value::Timestamp(end));
                    let clause = Interval::half_open(start.clone(), end.clone()).to_filter(source);
                    ("between", vec![start, end], clause)
                });
                Some(between.chain([(
                    "containing",
                    vec![Value::Timestamp(at)],
                    Filter::test(source, op),
                )]))
            };
            spread(moments.collect())
                .into_iter()
                .filter_map(|it| about(it.as_int()?))
                .flatten()
                .collect()
        }
        Technique::Words(_) => {
            let clause = |text| Filter::test(source, Op::Match(Operand::Value(Value::text(text))));
            texts().map(|text| ("match", vec![Value::text(text)], clause(text))).collect()
        }
        Technique::Ngrams(it) => likes(it.fold),
        Technique::Prefixes(it) => likes(it.fold),
        Technique::Suffixes(it) => likes(it.0.fold),
        Technique::Reversed(it) => likes(it.fold),
        Technique::Extension(it) => likes(it.fold),
        Technique::Tokens(_) | Technique::Sequence(_) => Vec::new(),
    }
}

fn patterns(text: &str) -> [String; 8] {
    let chars: Vec<_> = text.chars().map(|c| Pattern::quote(c.encode_utf8(&mut [0; 4]))).collect();
    let head = |n: usize| chars[..n.min(chars.len())].concat();
    let (whole, tail) = (chars.concat(), chars[chars.len().saturating_sub(4)..].concat());
    [
        format!("%{}%", head(1)),
        format!("%{}%%", head(2)),
        format!("%{whole}%"),
        format!("{}%", head(3)),
        format!("%{tail}"),
        format!("%{whole}"),
        format!("{}_%{tail}", head(2)),
        format!("{text}%"),
    ]
}

fn intervals(bounds: &[Value]) -> Vec<Interval> {
    let mut all = Vec::new();
    for (at, low) in bounds.iter().enumerate() {
        all.push(Interval { low: Included(low.clone()), high: Unbounded });
        all.push(Interval { low: Unbounded, high: Excluded(low.clone()) });
        for high in bounds.iter().skip(at + 1).step_by(3).take(3) {
            all.push(Interval::half_open(low.clone(), high.clone()));
            all.push(Interval { low: Excluded(low.clone()), high: Included(high.clone()) });
        }
    }
    all
}

/// A kind whose sequence ids have no gaps.
struct Numbered(KindStats, SequenceState);

impl Statistics for Numbered {
    fn stats(&self) -> &KindStats {
        &self.0
    }

    fn entries(&self, _: &str, _: &ValueSet) -> u64 {
        self.0.entities
    }

    fn sequence(&self, _: &str) -> Option<&SequenceState> {
        Some(&self.1)
    }
}

/// The ids that the planner asks for in place of an offset.
fn page(recipe: &Recipe, offset: u32, limit: u32) -> Option<Lookup> {
    let state = SequenceState::Dense { agrees_with: vec![KEY.to_owned()] };
    let numbered = Numbered(KindStats::default(), state);
    let planner = Planner {
        recipes: std::slice::from_ref(recipe),
        statistics: Some(&numbered),
        ..Planner::new(&Profile::FIRESTORE, &[])
    };
    let paging = Paging { offset: Some(offset.into()), ..Paging::limited(Some(limit.into())) };
    let route = planner.by_sequence(&Query { paging, ..Query::of_kind(&recipe.kind) })?.ok()?;
    let (_, ids) = ValueSet::of(&route.sent.first()?.query.filter)?;
    Some(Lookup { terms: Terms::Range(ids.intervals().first()?.clone()), exact: true })
}
