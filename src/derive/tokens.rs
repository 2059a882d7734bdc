//! Many searchable fields in one list of labelled tokens, so that each sort order needs one index.
//!
//! A red item with 12 in stock may save `color:red` and `stock#12`. If the two labels are a pair, it
//! saves `color:red|stock#12` too, and a search for both is then one scan in place of a merge.

use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Technique, Term, Terms, each_indexed, wanted_values};
use crate::model::text::joined;
use crate::model::{Entity, Value};
use crate::query::Filter;

/// A copy of a property's strings, integers and booleans: how a plain field joins a token list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exact {
    pub source: String,
}

impl Derivation for Exact {
    fn describe(&self) -> String {
        format!("value of {}", self.source)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        each_indexed(entity, &self.source, |value| {
            if let Some(term) = Term::of(value) {
                emit(term);
            }
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let wanted = wanted_values(clause, &self.source)?;
        let mut terms = Vec::new();
        for value in wanted.points()? {
            terms.push(Term::of(value)?.to_value());
        }
        Lookup::any(terms, true)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tokens {
    pub parts: Vec<Part>,
    /// Each pair holds the labels of two parts that are often filtered together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<[String; 2]>,
}

/// One field of a token list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub label: String,
    #[serde(flatten)]
    pub technique: Technique,
}

impl Part {
    /// Overwrites `token` with `label:text`, `label#12` or `label?true`. A `|` joins a pair, so one in a text is escaped.
    fn write_token(&self, term: Term<'_>, token: &mut String) {
        token.clone_from(&self.label);
        match term {
            Term::Text(text) => {
                token.push(':');
                for character in text.chars() {
                    if matches!(character, '\\' | '|') {
                        token.push('\\');
                    }
                    token.push(character);
                }
            }
            Term::Int(number) => token.extend(["#", itoa::Buffer::new().format(number)]),
            Term::Bool(truth) => token.push_str(if truth { "?true" } else { "?false" }),
        }
    }

    fn token(&self, term: Term<'_>) -> String {
        let mut token = String::new();
        self.write_token(term, &mut token);
        token
    }

    fn tokens(&self, values: &[Value]) -> Vec<Value> {
        values.iter().filter_map(Term::of).map(|term| Value::Text(self.token(term))).collect()
    }

    /// The technique's lookup, in the terms of the token list. Labels do not keep a range in order.
    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let Lookup { terms, exact } = self.technique.lookup(clause)?;
        let terms = match terms {
            Terms::All(values) => Terms::All(self.tokens(&values)),
            Terms::Any(values) => Terms::Any(self.tokens(&values)),
            Terms::Range(_) => return None,
        };
        Some(Lookup { terms, exact })
    }

    fn validate_technique(&self) -> Result<(), String> {
        match &self.technique {
            Technique::Tokens(_)
            | Technique::Sequence(_)
            | Technique::Reversed(_)
            | Technique::Shard(_) => {
                Err(format!("a {} cannot be part of a token list", self.technique.describe()))
            }
            Technique::Flag(flag) if flag.when().moves_with_clock() => {
                Err("a flag that uses NOW() needs a property of its own".to_owned())
            }
            technique => technique.validate(),
        }
    }
}

fn has_label(token: &str, label: &str) -> bool {
    token.strip_prefix(label).is_some_and(|rest| rest.starts_with([':', '#', '?']))
}

impl Tokens {
    /// Replaces two required tokens by their combined one, for each pair that they make.
    pub fn combine(&self, mut required: Vec<String>) -> Vec<String> {
        let mut combined = Vec::new();
        for [first_label, second_label] in &self.pairs {
            let first = required.iter().position(|token| has_label(token, first_label));
            let second = required.iter().position(|token| has_label(token, second_label));
            let (Some(first), Some(second)) = (first, second) else { continue };

            combined.push(format!("{}|{}", required[first], required[second]));
            // The later one goes first, so that the other keeps its place.
            required.remove(first.max(second));
            required.remove(first.min(second));
        }
        combined.extend(required);
        combined
    }

    fn parts_labelled(&self, label: &str) -> usize {
        self.parts.iter().filter(|part| part.label == label).count()
    }

    fn is_pair_of_labels(&self, [first, second]: &[String; 2]) -> bool {
        first != second && self.parts_labelled(first) == 1 && self.parts_labelled(second) == 1
    }
}

impl Derivation for Tokens {
    fn describe(&self) -> String {
        format!("tokens for {}", joined(self.parts.iter().map(|part| &part.label), ", "))
    }

    fn sources(&self) -> Vec<&str> {
        self.parts.iter().flat_map(|part| part.technique.sources()).collect()
    }

    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        // Only the tokens that may be half of a pair are kept.
        let mut tokens = Vec::new();
        let mut token = String::new();
        for part in &self.parts {
            let is_paired = self.pairs.iter().any(|pair| pair.contains(&part.label));
            part.technique.derive(entity, &mut |term| {
                part.write_token(term, &mut token);
                emit(Term::Text(&token));
                if is_paired {
                    tokens.push(token.clone());
                }
            });
        }
        tokens.sort_unstable();
        tokens.dedup();

        for [first_label, second_label] in &self.pairs {
            let seconds: Vec<_> =
                tokens.iter().filter(|token| has_label(token, second_label)).collect();
            for first in tokens.iter().filter(|token| has_label(token, first_label)) {
                for second in &seconds {
                    emit(Term::Text(&format!("{first}|{second}")));
                }
            }
        }
    }

    /// Takes the part that needs the fewest queries, and of those an exact one.
    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let lookups = self.parts.iter().filter_map(|part| part.lookup(clause));
        lookups.min_by_key(|lookup| {
            // Only the number of the filter's branches matters, so the property needs no name.
            let queries = lookup.to_filter("").normal_size().0;
            (queries, !lookup.exact)
        })
    }

    fn validate(&self) -> Result<(), String> {
        for part in &self.parts {
            let label = &part.label;
            let is_plain = !label.is_empty() && !label.contains([':', '#', '?', '|', '\\']);
            if !is_plain || self.parts_labelled(label) > 1 {
                return Err(format!(
                    "the label {label:?} must be unique and free of : # ? | and \\"
                ));
            }
            part.validate_technique().map_err(|fault| format!("{label}: {fault}"))?;
        }

        if self.parts.is_empty() || !self.pairs.iter().all(|pair| self.is_pair_of_labels(pair)) {
            return Err("tokens need parts, and each pair names two of their labels".to_owned());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Id, Key, Properties};

    #[test]
    fn a_copy_takes_a_blob_for_the_string_of_its_bytes() {
        let copy = Exact { source: "code".to_owned() };
        let mut properties = Properties::default();
        properties.set("code", Value::list([Value::Blob(b"ab".to_vec()), Value::Blob(vec![255])]));
        let entity = Entity { key: Key::root("K", Id::Int(1)), properties };

        let mut saved = Vec::new();
        copy.derive(&entity, &mut |term| saved.push(term.to_value()));
        assert_eq!(saved, [Value::text("ab")]);

        let clause = Filter::one_of("code", vec![Value::Blob(b"ab".to_vec())]);
        assert!(matches!(copy.lookup(&clause).unwrap().terms, Terms::Any(terms) if terms == saved));
    }
}
