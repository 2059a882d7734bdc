//! The words that dslens uses, each in a sentence or two.

use super::{Line, Tone};

pub struct GlossaryEntry {
    name: &'static str,
    /// Any of these on a screen shows that it is there.
    signs: &'static [&'static str],
    meaning: &'static str,
}

const fn term(
    name: &'static str,
    signs: &'static [&'static str],
    meaning: &'static str,
) -> GlossaryEntry {
    GlossaryEntry { name, signs, meaning }
}

#[rustfmt::skip]
static TERMS: &[GlossaryEntry] = &[
    term("firestore, legacy, gae2009", &["firestore", "legacy", "gae2009"], "Three eras of Datastore: today's, 2018's and 2009's. The mark beside each is what it says to the query as written: ✓ it runs, △ it needs an index, ✗ it is refused. p switches."),
    term("entity, kind", &["entit", "kind "], "A record, and the name of its sort: Datastore's row and table."),
    term("read", &[" read"], "What Datastore bills: one for each entity that it returns or skips, and at least one for each query. Counted here by running the query on a model of Datastore."),
    term("entries", &["entries", "entry"], "The index rows that were looked at. They take time, and counts and multi-range queries are billed for them."),
    term("seeks", &["seek"], "Jumps forward in an index, past the rows in between."),
    term("zig-zag merge", &["zig-zag", "merge"], "Several indexes walked side by side, each jumping to where another stands, to find the keys that all have. t plays it."),
    term("◂", &["◂"], "The step that does the most work for nothing."),
    term("rewrite", &["rewrit", "equalities"], "Queries that Datastore accepts, sent in place of one that it refuses, with the same answer."),
    term("residual, discarded", &["residual", "discarded"], "A test that the client makes on the rows that come back, and the rows that fail it. They were billed all the same."),
    term("subqueries", &["subquer"], "A query for each branch, merged by the client."),
    term("scan", &["scan"], "One unbroken run of one index. As a route: reading every entity and testing it in the client."),
    term("recipe, derived", &["recipe", "derive", "_grams"], "A property that is worked out from others when an entity is saved, so that an equality filter can find it."),
    term("+writes", &["+writes"], "The index entries that a route's recipes and indexes add to each save, on average."),
    term("built in, composite", &["built in", "built-in", "composite"], "Datastore indexes each property alone unasked. An index of several must be declared, in index.yaml."),
    term("unindexed", &["unindexed"], "Stored, but in no index, so Datastore's filters and sorts never see it. The explorer reads it in the client."),
    term("ancestor", &["ancestor", "ANCESTOR"], "An entity that another's key is nested under."),
    term("in kind", &["in kind"], "The same count over every entity of the kind, whatever the filters."),
    term("shape", &["shape"], "A query without its values."),
    term("stand-in", &["stand-in"], "Made-up entities for a kind that has no data, from a size and shares that % changes. A figure with ~ is an estimate."),
    term("entries a row", &["entries a row"], "The index rows that a query scans for each row that it returns. About 1 is the best there is; a merge of filters that rarely meet takes far more."),
    term("standing", &["standing", " unused"], "Used: some query would fail without the index. Replaceable: other indexes would serve its queries. Unused: no query scans it. Unknown: a blind spot could need it. Missing: it is needed and not declared."),
    term("blind spot, not read", &["blind spot", "not read"], "Code that may send queries, and that could not be read in full."),
    term("trial, what if", &["trial", "What if"], "Indexes that are switched off or added here, and not yet in the index file. W writes them, and R clears them."),
    term("unqueried", &["unqueried"], "How many properties are indexed though no query names them. Each save writes their entries for nothing."),
    term("stale", &["stale"], "From before the last change to the query, or for a flag, to the clock."),
];

/// Those that `text` uses.
pub fn terms_in(text: &str) -> Vec<&'static GlossaryEntry> {
    TERMS.iter().filter(|term| term.signs.iter().any(|sign| text.contains(sign))).collect()
}

pub fn lines(terms: &[&GlossaryEntry]) -> Vec<Line> {
    terms
        .iter()
        .flat_map(|it| {
            [Tone::Accent.line(it.name).indented(2), Tone::Plain.line(it.meaning).indented(4)]
        })
        .collect()
}
