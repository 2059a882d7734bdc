//! A technique as an expression that constructs its counterpart in the fixed files.

use std::ops::Bound::{Excluded, Included, Unbounded};

use super::Language;
use super::argument::searchable_types;
use super::conditions::{self, ConditionWriter};
use super::syntax::Expression::{self, Code, Record};
use super::syntax::{checked_type_name, quoted};
use crate::derive::{
    Affixes, Bitmask, Buckets, Derivation, Ngrams, Recipe, Suffixes, Technique, Tokens,
};
use crate::model::{KindStats, Type, Value};
use crate::query::Interval;

type Fields = Vec<(&'static str, Expression)>;

/// Declares one recipe's technique, or those of its parts.
pub struct Declarer<'a> {
    pub language: Language,
    pub recipe: &'a Recipe,
    /// With these, buckets and copies check the types asked for. A design's searches go without, as
    /// they have checked their arguments already.
    pub stats: Option<&'a KindStats>,
}

impl Declarer<'_> {
    /// A token list refers to its `parts`, which are declared before it.
    pub fn technique(&self, technique: &Technique, parts: Vec<Expression>) -> Expression {
        match technique {
            Technique::Flag(flag) => {
                let writer = ConditionWriter { language: self.language, signature: None };
                let when =
                    writer.condition(flag.when()).unwrap_or_else(conditions::matching_nothing);
                Record("Flag", vec![("when", when)])
            }
            Technique::Bitmask(bitmask) => Record("Bitmask", bitmask_fields(bitmask)),
            Technique::Buckets(buckets) => Record("Buckets", self.buckets_fields(buckets)),
            Technique::Calendar(calendar) => {
                let mut fields = source_field(&calendar.source);
                fields.push(("unit", conditions::unit(calendar.unit)));
                fields.push(("zone", conditions::zone(self.language, &calendar.zone)));
                Record("Calendar", fields)
            }
            Technique::Cells(cells) => {
                let mut fields = source_field(&cells.source);
                fields.push(("precision", Expression::number(cells.precision)));
                fields.push(("max_cells", Expression::number(cells.max_cells)));
                Record("Cells", fields)
            }
            Technique::Shard(shard) => {
                let mut fields = source_field(&shard.source);
                fields.push(("shards", Expression::number(shard.shards)));
                Record("Shard", fields)
            }
            Technique::Ngrams(ngrams) => Record("Ngrams", ngrams_fields(ngrams)),
            Technique::Words(words) => Record("Words", source_field(&words.source)),
            Technique::Prefixes(affixes) => Record("Prefixes", affixes_fields(affixes)),
            Technique::Suffixes(Suffixes(affixes)) => Record("Suffixes", affixes_fields(affixes)),
            Technique::Reversed(reversed) => {
                Record("Reversed", text_fields(&reversed.source, reversed.fold))
            }
            Technique::Extension(extension) => {
                Record("Extension", text_fields(&extension.source, extension.fold))
            }
            Technique::Value(copy) => Record("Value", self.copy_fields(&copy.source)),
            Technique::Tokens(tokens) => Record("Tokens", tokens_fields(tokens, parts)),
            Technique::Sequence(_) => {
                let counter = format!("{}.{}", self.recipe.kind, self.recipe.name);
                Record("Sequence", vec![("counter", Expression::text(&counter))])
            }
        }
    }

    /// The fields of a `Value` technique, which saves a copy of `source`.
    fn copy_fields(&self, source: &str) -> Fields {
        let mut fields = source_field(source);
        let types = self.stats.map(|stats| searchable_types(source, stats)).unwrap_or_default();
        if !types.is_empty() {
            let names = types.into_iter().filter_map(checked_type_name).map(Expression::text);
            fields.push(("types", Expression::list("string", names.collect())));
        }
        fields
    }

    fn buckets_fields(&self, buckets: &Buckets) -> Fields {
        let mut each = Vec::new();
        for (label, interval) in buckets.buckets() {
            let label = quoted(label);
            let interval = self.interval(interval);
            each.push(Code(
                // Python names the class. Go leaves the type to the enclosing slice.
                self.language.pick(
                    format!("Bucket({label}, {interval})"),
                    format!("{{{label}, {interval}}}"),
                ),
            ));
        }

        let mut fields = source_field(buckets.source());
        // The generated code checks a search's bounds against this type, if there is one.
        let bound_type = self.stats.and_then(|stats| bound_type(buckets, stats));
        if let Some(name) = bound_type.and_then(checked_type_name) {
            fields.push(("bound_type", Expression::text(name)));
        }
        // Buckets are saved as a list only when they are given as ranges, which may overlap.
        fields.push(("overlapping", Expression::boolean(buckets.is_list())));
        fields.push(("buckets", Expression::list("Bucket", each)));
        fields
    }

    fn interval(&self, interval: &Interval) -> String {
        let language = self.language;
        let mut code = whole_interval(language).to_owned();
        for (method, bound) in narrowing_calls(interval) {
            code += &format!(".{}({})", language.member(method), language.literal(&bound));
        }
        code
    }
}

/// The type that a search's bounds must have: the commonest in the source, or else the edges' own.
pub fn bound_type(buckets: &Buckets, stats: &KindStats) -> Option<Type> {
    let stored = stats.main_type(buckets.source());
    if stored.and_then(checked_type_name).is_some() {
        return stored;
    }
    let mut calls = buckets.buckets().iter().flat_map(|(_, interval)| narrowing_calls(interval));
    calls.next().map(|(_, edge)| edge.type_of())
}

/// The code for the interval that holds every value.
pub fn whole_interval(language: Language) -> &'static str {
    language.pick("Interval()", "Everything()")
}

/// The methods that narrow the whole interval to this one, each with its argument.
pub fn narrowing_calls(interval: &Interval) -> Vec<(&'static str, Value)> {
    let mut calls = Vec::new();
    match &interval.low {
        Included(value) => calls.push(("at_least", value.clone())),
        Excluded(value) => calls.push(("above", value.clone())),
        Unbounded => {}
    }
    match &interval.high {
        Included(value) => calls.push(("at_most", value.clone())),
        Excluded(value) => calls.push(("below", value.clone())),
        Unbounded => {}
    }
    calls
}

fn source_field(source: &str) -> Fields {
    vec![("source", Expression::text(source))]
}

fn text_fields(source: &str, fold: bool) -> Fields {
    vec![("source", Expression::text(source)), ("fold", Expression::boolean(fold))]
}

fn bitmask_fields(bitmask: &Bitmask) -> Fields {
    let options = bitmask.options.iter().map(|option| Expression::Literal(option.to_value()));
    let mut fields = source_field(&bitmask.source);
    fields.push(("options", Expression::list("any", options.collect())));
    fields
}

fn ngrams_fields(ngrams: &Ngrams) -> Fields {
    let mut fields = text_fields(&ngrams.source, ngrams.fold);
    fields.push(("n", Expression::number(ngrams.n)));
    if ngrams.first_only {
        fields.push(("first_only", Expression::boolean(true)));
    }
    fields
}

fn affixes_fields(affixes: &Affixes) -> Fields {
    let mut fields = text_fields(&affixes.source, affixes.fold);
    fields.push(("longest", Expression::number(affixes.max)));
    fields
}

fn tokens_fields(tokens: &Tokens, parts: Vec<Expression>) -> Fields {
    let mut pairs = Vec::new();
    for [first, second] in &tokens.pairs {
        let labels = vec![("first", Expression::text(first)), ("second", Expression::text(second))];
        pairs.push(Record("Pair", labels));
    }
    vec![("parts", Expression::list("Part", parts)), ("pairs", Expression::list("Pair", pairs))]
}
