//! Vectors for the query side: a call of the generated code, and what dslens looks up for the
//! clause that it stands for.

use std::ops::Bound::{Excluded, Included, Unbounded};

use serde_json::{Value as Json, json};

use super::term_json;
use crate::codegen::argument::searchable_types;
use crate::codegen::declare::{bound_type, narrowing_calls};
use crate::derive::{
    Bitmask, Buckets, CalendarBuckets, Derivation, Flag, Lookup, Part, Recipe, SequenceState,
    Shard, Technique, Terms, Tokens,
};
use crate::formats::rest::value_to_json;
use crate::model::{Entity, KEY, KindStats, Type, Value, time};
use crate::plan::{Planner, Statistics};
use crate::query::calendar::Calendar;
use crate::query::pattern::Pattern;
use crate::query::{Filter, Interval, Location, Op, Operand, Paging, Query, ValueSet};
use crate::rules::Profile;

/// How many values of a property are searched for.
const SPREAD: usize = 24;

/// A call of one of a technique's methods, and the clause that asks the same.
struct BuilderCall {
    method: &'static str,
    arguments: Vec<Value>,
    clause: Filter,
}

/// Makes the cases of one recipe.
struct CaseMaker<'a> {
    recipe: &'a Recipe,
    entities: &'a [Entity],
    stats: &'a KindStats,
}

pub fn cases(recipe: &Recipe, entities: &[Entity], stats: &KindStats) -> Vec<Json> {
    let maker = CaseMaker { recipe, entities, stats };
    match &recipe.technique {
        Technique::Tokens(tokens) => maker.for_tokens(tokens),
        Technique::Sequence(_) => maker.for_sequence(),
        Technique::Shard(shard) => maker.for_shard(shard),
        technique => maker.answered("", technique, &**technique),
    }
}

impl CaseMaker<'_> {
    /// `part` is the label of a token list's part, or else empty.
    fn case(&self, part: &str, method: &str, arguments: &[Value], expected: Json) -> Json {
        let arguments: Json = arguments.iter().map(value_to_json).collect();
        json!({
            "kind": self.recipe.kind,
            "name": self.recipe.name,
            "part": part,
            "call": method,
            "arguments": arguments,
            "expected": expected,
        })
    }

    /// The calls that suit `technique`, each with the lookup that `answerer` gives.
    fn answered(&self, part: &str, technique: &Technique, answerer: &dyn Derivation) -> Vec<Json> {
        let mut cases = Vec::new();
        for call in self.calls(technique) {
            // A call with no lookup expects null. One whose terms JSON cannot spell is left out.
            let expected = match answerer.lookup(&call.clause) {
                Some(lookup) => lookup_json(lookup),
                None => Some(Json::Null),
            };
            if let Some(expected) = expected {
                cases.push(self.case(part, call.method, &call.arguments, expected));
            }
        }
        cases
    }

    fn for_tokens(&self, tokens: &Tokens) -> Vec<Json> {
        let mut cases = Vec::new();
        for part in &tokens.parts {
            cases.extend(self.answered(&part.label, &part.technique, &alone(part)));
        }

        for entity in self.entities.iter().take(SPREAD) {
            // Two tokens of each part, the last part first, so that pairs must be looked for.
            let mut required = Vec::new();
            for part in tokens.parts.iter().rev() {
                let most = required.len() + 2;
                alone(part).derive(entity, &mut |term| required.push(term.to_value()));
                required.truncate(most);
            }
            let texts = required.iter().filter_map(Value::as_text).map(str::to_owned);
            let combined = tokens.combine(texts.collect());
            cases.push(self.case("", "combine", &required, combined.into()));
        }
        cases
    }

    fn for_sequence(&self) -> Vec<Json> {
        let mut cases = Vec::new();
        for (offset, limit) in [(1, 1), (2000, 20)] {
            if let Some(expected) = ids_of_page(self.recipe, offset, limit).and_then(lookup_json) {
                let arguments = [Value::Int(offset.into()), Value::Int(limit.into())];
                cases.push(self.case("", "page", &arguments, expected));
            }
        }
        cases.push(self.case("", "allocate", &[Value::Int(3)], json!([1, 2, 3])));
        cases
    }

    fn for_shard(&self, recipe: &Shard) -> Vec<Json> {
        let mut bounds = self.values_of(&recipe.source);
        bounds.retain(|value| value.as_int().is_some());
        let mut intervals = spread(intervals_between(&bounds));
        intervals.push(Interval::ALL);

        let mut cases = Vec::new();
        for (interval, shard) in intervals.iter().zip((0..recipe.shards).cycle()) {
            let Some(range) = Shard::interval_in(shard, interval) else { continue };
            let expected = lookup_json(Lookup { terms: Terms::Range(range), exact: true });
            let arguments = [vec![Value::Int(shard.into())], interval_arguments(interval)].concat();
            cases.extend(expected.map(|expected| self.case("", "in_shard", &arguments, expected)));
        }
        cases
    }

    fn calls(&self, technique: &Technique) -> Vec<BuilderCall> {
        let source = technique.sources().first().copied().unwrap_or_default();
        let values = self.values_of(source);
        match technique {
            Technique::Flag(flag) => flag_calls(flag),
            Technique::Bitmask(bitmask) => bitmask_calls(bitmask),
            Technique::Value(_) => copy_calls(source, values, self.stats),
            Technique::Buckets(buckets) => buckets_calls(buckets, values, self.stats),
            Technique::Calendar(calendar) => calendar_calls(calendar, &values),
            Technique::Words(_) => match_calls(source, &values),
            Technique::Ngrams(ngrams) => like_calls(source, &values, ngrams.fold),
            Technique::Prefixes(prefixes) => like_calls(source, &values, prefixes.fold),
            Technique::Suffixes(suffixes) => like_calls(source, &values, suffixes.0.fold),
            Technique::Reversed(reversed) => like_calls(source, &values, reversed.fold),
            Technique::Extension(extension) => like_calls(source, &values, extension.fold),
            Technique::Cells(_) => area_calls(source, &values),
            Technique::Tokens(_) | Technique::Sequence(_) | Technique::Shard(_) => Vec::new(),
        }
    }

    /// The entities' values of a property, in index order, each once.
    fn values_of(&self, path: &str) -> Vec<Value> {
        let mut values: Vec<Value> =
            self.entities.iter().flat_map(|entity| entity.indexed_values(path)).collect();
        values.sort_by(Value::index_cmp);
        values.dedup();
        values
    }
}

/// A token list of just this part.
fn alone(part: &Part) -> Tokens {
    Tokens { parts: vec![part.clone()], pairs: Vec::new() }
}

/// `None` if JSON has no plain spelling for one of the terms.
fn lookup_json(lookup: Lookup) -> Option<Json> {
    let (mode, terms) = match lookup.terms {
        Terms::All(terms) => ("all", terms),
        Terms::Any(terms) => ("any", terms),
        Terms::Range(interval) => {
            ("range", narrowing_calls(&interval).into_iter().map(|(_, bound)| bound).collect())
        }
    };

    let terms: Vec<Json> = terms.iter().map(term_json).collect();
    if terms.contains(&Json::Null) {
        return None;
    }
    Some(json!({"mode": mode, "terms": terms, "exact": lookup.exact}))
}

/// At most [`SPREAD`] of the items, evenly spaced.
fn spread<T>(items: Vec<T>) -> Vec<T> {
    // `step_by` panics on a step of 0, which an empty list would give.
    let step = items.len().div_ceil(SPREAD).max(1);
    items.into_iter().step_by(step).collect()
}

fn some_texts(values: &[Value]) -> Vec<&str> {
    spread(values.iter().filter_map(Value::as_text).collect())
}

fn flag_calls(flag: &Flag) -> Vec<BuilderCall> {
    let holds = |truth, clause| BuilderCall {
        method: "holds",
        arguments: vec![Value::Bool(truth)],
        clause,
    };
    vec![holds(true, flag.saved().clone()), holds(false, flag.saved().clone().negated())]
}

fn one_of(source: &str, values: &[Value]) -> BuilderCall {
    let clause = Filter::one_of(source, values.to_vec());
    BuilderCall { method: "one_of", arguments: values.to_vec(), clause }
}

/// Whether a builder that checks for these types takes the value as it is.
fn is_accepted(value: &Value, types: &[Type]) -> bool {
    let is_nan = matches!(value, Value::Double(number) if number.is_nan());
    types.contains(&value.type_of()) && !is_nan
}

/// The values in pairs. A copy takes any value only if the source's types are not known.
fn copy_calls(source: &str, mut values: Vec<Value>, stats: &KindStats) -> Vec<BuilderCall> {
    let types = searchable_types(source, stats);
    if !types.is_empty() {
        values.retain(|value| is_accepted(value, &types));
    }
    let pairs = spread(values.chunks(2).collect());
    pairs.into_iter().map(|pair| one_of(source, pair)).collect()
}

/// Every run of two or more options. Null comes last, as a value that is not an option.
fn bitmask_calls(bitmask: &Bitmask) -> Vec<BuilderCall> {
    let mut options: Vec<Value> = bitmask.options.iter().map(|option| option.to_value()).collect();
    options.push(Value::Null);

    let mut calls = Vec::new();
    for size in 2..=options.len() {
        calls.extend(options.windows(size).map(|run| one_of(&bitmask.source, run)));
    }
    calls
}

/// The buckets themselves, and ranges between the values. The generated code takes bounds of one type.
fn buckets_calls(buckets: &Buckets, mut values: Vec<Value>, stats: &KindStats) -> Vec<BuilderCall> {
    let wanted_type = bound_type(buckets, stats);
    values.retain(|value| is_accepted(value, wanted_type.as_slice()));

    let mut intervals = spread(buckets.buckets().iter().map(|(_, own)| own.clone()).collect());
    intervals.extend(intervals_between(&spread(values)));

    let mut calls = Vec::new();
    for interval in intervals {
        let narrowing = narrowing_calls(&interval);
        // dslens answers a single value, or none, without the buckets.
        let is_range = ValueSet::from(interval.clone()).points().is_none();
        if !is_range
            || !narrowing.iter().all(|(_, bound)| is_accepted(bound, wanted_type.as_slice()))
        {
            continue;
        }

        let arguments = interval_arguments(&interval);
        let clause = interval.to_filter(buckets.source());
        calls.push(BuilderCall { method: "within", arguments, clause });
    }
    calls
}

/// The methods that make an interval, and their bounds, in turn.
fn interval_arguments(interval: &Interval) -> Vec<Value> {
    let calls = narrowing_calls(interval).into_iter();
    calls.flat_map(|(method, bound)| [Value::text(method), bound]).collect()
}

/// Around each point: circles from a street's width to more than the Earth's, and a box.
fn area_calls(source: &str, values: &[Value]) -> Vec<BuilderCall> {
    let mut ops = Vec::new();
    for point in values {
        let Some(Location { latitude, longitude }) = Location::of(point) else { continue };
        for metres in [30.0, 5000.0, 700_000.0, 30_000_000.0] {
            let metres = Operand::Value(Value::Double(metres));
            ops.push(Op::Near { metres, centre: Operand::Value(point.clone()) });
        }
        let east = if longitude > 179.0 { longitude - 359.0 } else { longitude + 1.0 };
        let north_east = Operand::Value(Value::Point((latitude + 0.7).min(90.0), east));
        ops.push(Op::InBox { south_west: Operand::Value(point.clone()), north_east });
    }

    let mut calls = Vec::new();
    for op in ops {
        let arguments = op.operands().flat_map(Operand::values).cloned().collect();
        calls.push(BuilderCall { method: "covering", arguments, clause: Filter::test(source, op) });
    }
    calls
}

/// From each bound: both open-ended ranges, and both half-open ranges to three of the later bounds.
fn intervals_between(bounds: &[Value]) -> Vec<Interval> {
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

fn calendar_calls(buckets: &CalendarBuckets, values: &[Value]) -> Vec<BuilderCall> {
    let source = &buckets.source;
    let calendar = Calendar { unit: buckets.unit, zone: buckets.zone.clone() };
    let timestamps = values.iter().filter(|value| matches!(value, Value::Timestamp(_)));

    let mut calls = Vec::new();
    for at in spread(timestamps.filter_map(Value::as_int).collect()) {
        let Some(period) = calendar.period(at) else { continue };

        // The spans are the period itself, one that spills over, and one of too many periods.
        let far_off = period.end + (period.end - period.start) * 40;
        for (start, end) in [(period.start, period.end), (at, period.end + 1), (at, far_off)] {
            if time::RANGE.contains(&start) && time::RANGE.contains(&end) {
                let arguments = vec![Value::Timestamp(start), Value::Timestamp(end)];
                let span = Interval::half_open(Value::Timestamp(start), Value::Timestamp(end));
                let clause = span.to_filter(source);
                calls.push(BuilderCall { method: "between", arguments, clause });
            }
        }

        let moment = Value::Timestamp(at);
        let op = Op::InPeriod(calendar.clone(), Operand::Value(moment.clone()));
        let clause = Filter::test(source, op);
        calls.push(BuilderCall { method: "containing", arguments: vec![moment], clause });
    }
    calls
}

fn match_calls(source: &str, values: &[Value]) -> Vec<BuilderCall> {
    let mut calls = Vec::new();
    for text in some_texts(values) {
        let phrase = Value::text(text);
        let clause = Filter::test(source, Op::Match(Operand::Value(phrase.clone())));
        calls.push(BuilderCall { method: "match", arguments: vec![phrase], clause });
    }
    calls
}

fn like_calls(source: &str, values: &[Value], fold: bool) -> Vec<BuilderCall> {
    let mut calls = Vec::new();
    for pattern in some_texts(values).into_iter().flat_map(patterns) {
        let pattern = Value::Text(pattern);
        let op = Op::Like { pattern: Operand::Value(pattern.clone()), escape: None, fold };
        let clause = Filter::test(source, op);
        calls.push(BuilderCall { method: "like", arguments: vec![pattern], clause });
    }
    calls
}

/// Patterns made of a text's start, its end and the whole of it. The last leaves it unquoted.
fn patterns(text: &str) -> [String; 8] {
    let chars: Vec<String> = text.chars().map(|c| Pattern::quote(&c.to_string())).collect();
    let head = |count: usize| chars[..count.min(chars.len())].concat();
    let tail = chars[chars.len().saturating_sub(4)..].concat();
    let whole = chars.concat();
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

/// The statistics of a kind whose sequence ids have no gaps.
struct DenselyNumbered {
    stats: KindStats,
    state: SequenceState,
}

impl Statistics for DenselyNumbered {
    fn stats(&self) -> &KindStats {
        &self.stats
    }

    fn entries(&self, _: &str, _: &ValueSet) -> u64 {
        self.stats.entities
    }

    fn sequence(&self, _: &str) -> Option<&SequenceState> {
        Some(&self.state)
    }
}

/// The ids that the planner asks for in place of an offset.
fn ids_of_page(recipe: &Recipe, offset: u32, limit: u32) -> Option<Lookup> {
    let numbered = DenselyNumbered {
        stats: KindStats::default(),
        state: SequenceState::Dense { agrees_with: vec![KEY.to_owned()] },
    };
    let planner = Planner {
        recipes: std::slice::from_ref(recipe),
        statistics: Some(&numbered),
        ..Planner::new(&Profile::FIRESTORE, &[])
    };

    let paging = Paging { offset: Some(offset.into()), ..Paging::limited(Some(limit.into())) };
    let query = Query { paging, ..Query::of_kind(&recipe.kind) };
    let route = planner.by_sequence(&query)?.ok()?;
    let (_, ids) = ValueSet::of(&route.sent.first()?.query.filter)?;
    Some(Lookup { terms: Terms::Range(ids.intervals().first()?.clone()), exact: true })
}
