//! Many searchable fields in one list of labelled tokens, so that each sort order needs one index.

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
            Term::of(value).into_iter().for_each(&mut *emit)
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let wanted = wanted_values(clause, &self.source)?;
        let values = wanted.points()?.into_iter().map(|value| Term::of(value).map(Term::to_value));
        let terms = values.collect::<Option<Vec<_>>>().filter(|terms| !terms.is_empty())?;
        Some(Lookup { terms: Terms::Any(terms), exact: true })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tokens {
    pub parts: Vec<Part>,
    /// Labels that are often filtered together. Their combined token is one scan in place of two.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<[String; 2]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub label: String,
    #[serde(flatten)]
    pub technique: Technique,
}

impl Part {
    /// `label:text`, `label#12` or `label?true`. A `|` joins a pair, so one in the text is escaped.
    fn token(&self, term: Term<'_>) -> String {
        match term {
            Term::Text(text) if !text.contains(['\\', '|']) => [&self.label, ":", text].concat(),
            Term::Text(text) => {
                format!("{}:{}", self.label, text.replace('\\', "\\\\").replace('|', "\\|"))
            }
            Term::Int(n) => format!("{}#{n}", self.label),
            Term::Bool(truth) => format!("{}?{truth}", self.label),
        }
    }
}

fn has_label(token: &str, label: &str) -> bool {
    token.strip_prefix(label).is_some_and(|rest| rest.starts_with([':', '#', '?']))
}

impl Tokens {
    /// Replaces two required tokens by their combined one, for each hot pair that they make.
    pub fn combine(&self, mut required: Vec<String>) -> Vec<String> {
        let mut combined = Vec::new();
        for [first, second] in &self.pairs {
            let find = |label: &str| required.iter().position(|token| has_label(token, label));
            if let (Some(a), Some(b)) = (find(first), find(second)) {
                combined.push(format!("{}|{}", required[a], required[b]));
                required.remove(a.max(b));
                required.remove(a.min(b));
            }
        }
        combined.into_iter().chain(required).collect()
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
        let mut tokens = Vec::new();
        for part in &self.parts {
            part.technique.derive(entity, &mut |term| tokens.push(part.token(term)));
        }
        tokens.sort_unstable();
        tokens.dedup();
        tokens.iter().for_each(|token| emit(Term::Text(token)));
        for [first, second] in &self.pairs {
            let seconds: Vec<_> = tokens.iter().filter(|token| has_label(token, second)).collect();
            for a in tokens.iter().filter(|token| has_label(token, first)) {
                seconds.iter().for_each(|b| emit(Term::Text(&format!("{a}|{b}"))));
            }
        }
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let lookups = self.parts.iter().filter_map(|part| {
            let Lookup { terms, exact } = part.technique.lookup(clause)?;
            let label = |values: Vec<Value>| {
                values
                    .iter()
                    .filter_map(Term::of)
                    .map(|term| Value::Text(part.token(term)))
                    .collect()
            };
            let terms = match terms {
                Terms::All(values) => Terms::All(label(values)),
                Terms::Any(values) => Terms::Any(label(values)),
                Terms::Range(_) => return None,
            };
            Some(Lookup { terms, exact })
        });
        lookups.min_by_key(|lookup| (lookup.to_filter("").normal_size().0, !lookup.exact))
    }

    fn validate(&self) -> Result<(), String> {
        let uses = |label: &str| self.parts.iter().filter(|part| part.label == label).count();
        for Part { label, technique } in &self.parts {
            if label.is_empty() || label.contains([':', '#', '?', '|', '\\']) || uses(label) > 1 {
                return Err(format!(
                    "the label {label:?} must be unique and free of : # ? | and \\"
                ));
            }
            match technique {
                Technique::Tokens(_) | Technique::Sequence(_) | Technique::Reversed(_) => {
                    return Err(format!(
                        "{label}: a {} cannot be part of a token list",
                        technique.describe()
                    ));
                }
                Technique::Flag(flag) if flag.when().moves_with_clock() => {
                    return Err(format!(
                        "{label}: a flag that uses NOW() needs a property of its own"
                    ));
                }
                _ => technique.validate().map_err(|fault| format!("{label}: {fault}"))?,
            }
        }
        if self.parts.is_empty() || self.pairs.iter().any(|[a, b]| a == b || uses(a) + uses(b) != 2)
        {
            return Err("tokens need parts, and each pair names two of their labels".to_owned());
        }
        Ok(())
    }
}
