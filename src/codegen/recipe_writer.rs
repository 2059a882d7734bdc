//! Recipes as constants at the top level of a file, each under a comment that explains it.

use super::declare::Declarer;
use super::names::Names;
use super::syntax::{Expression, quoted};
use super::{Language, StatsByKind, needs_segmenter};
use crate::derive::{Part, Recipe, Technique};
use crate::model::KindStats;

/// gofmt lines up a map's values only while its keys are no longer than this.
const GOFMT_SHORT_KEY: usize = 40;

/// Who calls the recipes that are written.
#[derive(Clone, Copy)]
pub enum RecipeCaller<'a> {
    /// The application's own code does, so comments show the calls, and the builders check types.
    Application(&'a StatsByKind<'a>),
    /// The search functions of a design do.
    Searches,
}

pub struct RecipeWriter<'a> {
    language: Language,
    caller: RecipeCaller<'a>,
    pub names: Names,
    pub text: String,
}

/// A recipe, with the name of its constant.
pub struct DeclaredRecipe<'a> {
    pub recipe: &'a Recipe,
    pub name: String,
    /// A token list has one for each of its parts, in order.
    pub parts: Vec<DeclaredPart>,
}

/// The names of the two constants for a part of a token list.
pub struct DeclaredPart {
    /// This one makes a lookup.
    pub technique: String,
    /// This one puts the part's label on that lookup's terms.
    pub labelled: String,
}

impl<'a> RecipeWriter<'a> {
    pub fn new(names: Names, caller: RecipeCaller<'a>) -> Self {
        Self { language: names.language, caller, names, text: String::new() }
    }

    /// Writes the recipe's constant, after those of its parts, and returns their names.
    pub fn recipe<'r>(&mut self, recipe: &'r Recipe) -> DeclaredRecipe<'r> {
        let name = self.names.constant(&[&recipe.kind, &recipe.name], "Recipe");
        let mut usage = format!("{name}.{}", usual_call(self.language, &recipe.technique));

        let mut parts = Vec::new();
        match &recipe.technique {
            Technique::Tokens(tokens) => {
                parts.extend(tokens.parts.iter().map(|part| self.part(recipe, part)));
            }
            _ => usage += &self.filters_call(recipe),
        }

        self.explain(&recipe.technique, &usage);
        let labelled = parts.iter().map(|part| Expression::Code(part.labelled.clone()));
        self.declare(&name, recipe, &recipe.technique, labelled.collect());
        DeclaredRecipe { recipe, name, parts }
    }

    fn part(&mut self, recipe: &Recipe, part: &Part) -> DeclaredPart {
        let language = self.language;
        let technique = self.names.constant(&[&recipe.kind, &recipe.name, &part.label], "Recipe");
        let labelled =
            self.names.constant(&[&recipe.kind, &recipe.name, &part.label, "part"], "OfList");

        let usage = format!(
            "{labelled}.{}({technique}.{}){}",
            language.member("tokens"),
            usual_call(language, &part.technique),
            self.filters_call(recipe),
        );
        self.explain(&part.technique, &usage);
        self.declare(&technique, recipe, &part.technique, Vec::new());

        let fields = vec![
            ("label", Expression::text(&part.label)),
            ("technique", Expression::Code(technique.clone())),
        ];
        self.assign(&labelled, &Expression::Record("Part", fields));
        DeclaredPart { technique, labelled }
    }

    fn filters_call(&self, recipe: &Recipe) -> String {
        format!(".{}({})", self.language.member("filters"), quoted(&recipe.name))
    }

    fn explain(&mut self, technique: &Technique, usage: &str) {
        self.comment(&format!("Saves the {}.", technique.describe()));
        if let RecipeCaller::Application(_) = self.caller {
            self.comment(&format!("Search: {usage}"));
        }

        if needs_segmenter(technique) {
            let hook = match (self.language, self.caller) {
                (Language::Go, _) => "Segmenter",
                (_, RecipeCaller::Application(_)) => "dslens_values.segmenter",
                (_, RecipeCaller::Searches) => "dslens_support.segmenter",
            };
            self.comment(&format!("NEEDS A LIBRARY for word segmentation: set {hook} first."));
        }

        match technique {
            Technique::Flag(flag) if flag.when().moves_with_clock() => self.comment(
                "It goes stale as time passes: save affected entities again on a schedule.",
            ),
            Technique::Shard(shard) => self.comment(&format!(
                "Exclude {} from indexes once the searches have switched, or it stays a hot spot.",
                shard.source
            )),
            Technique::Sequence(_) => self.comment(&format!(
                "It is not derived: call {} once, in the transaction that first saves an entity.",
                self.language.member("allocate")
            )),
            _ => {}
        }
    }

    pub fn comment(&mut self, text: &str) {
        self.text += &self.language.comment(text);
    }

    fn declare(
        &mut self,
        name: &str,
        recipe: &Recipe,
        technique: &Technique,
        parts: Vec<Expression>,
    ) {
        let no_entities = KindStats::default();
        let stats = match self.caller {
            RecipeCaller::Application(stats) => {
                Some(stats.get(recipe.kind.as_str()).copied().unwrap_or(&no_entities))
            }
            RecipeCaller::Searches => None,
        };
        let declarer = Declarer { language: self.language, recipe, stats };
        self.assign(name, &declarer.technique(technique, parts));
    }

    fn assign(&mut self, name: &str, value: &Expression) {
        let keyword = self.language.pick("", "var ");
        self.text += &format!("{keyword}{name} = {}\n\n", self.language.render(value));
    }

    /// Writes a kind's recipes by the names of their properties, and returns the name of that table.
    pub fn recipe_table(&mut self, kind: &str, recipes: &[DeclaredRecipe<'_>]) -> String {
        let table = self.names.constant(&[kind, "recipes"], "ByName");
        let entries: Vec<_> = recipes
            .iter()
            .map(|declared| (declared.recipe.name.as_str(), declared.name.clone()))
            .collect();
        self.table(&table, "Technique", &entries);
        table
    }

    /// Writes a map from texts to values of `value_type`. Each entry is a key and the value's code.
    pub fn table(&mut self, name: &str, value_type: &str, entries: &[(&str, String)]) {
        let keys: Vec<String> = entries.iter().map(|(key, _)| quoted(key) + ":").collect();

        // gofmt lines up the values after short keys, and leaves alone entries that stand apart.
        let is_go = self.language == Language::Go;
        let are_short = keys.iter().all(|key| key.len() <= GOFMT_SHORT_KEY);
        let widest = keys.iter().map(|key| key.chars().count()).max().unwrap_or(0);
        let width = if is_go && are_short { widest } else { 0 };
        let gap = if is_go && !are_short { "\n" } else { "" };

        let mut lines = Vec::new();
        for (key, (_, value)) in keys.iter().zip(entries) {
            lines.push(self.language.indented(&format!("{key:width$} {value},")));
        }
        let start = self.language.pick(
            format!("{name}: dict[str, {value_type}] = "),
            format!("var {name} = map[string]{value_type}"),
        );
        self.text += &format!("{start}{{\n{}}}\n\n", lines.join(gap));
    }
}

/// The call that a search most often makes.
fn usual_call(language: Language, technique: &Technique) -> &'static str {
    let (python, go) = match technique {
        Technique::Flag(_) => ("holds(True)", "Holds(true)"),
        Technique::Bitmask(_) | Technique::Value(_) => ("one_of([a, b])", "OneOf(a, b)"),
        Technique::Buckets(_) => (
            "within(Interval().at_least(low).below(high))",
            "Within(Everything().AtLeast(low).Below(high))",
        ),
        Technique::Calendar(_) => ("containing(moment)", "Containing(moment)"),
        Technique::Cells(_) => {
            ("covering(circle_around(metres, centre))", "Covering(CircleAround(metres, centre))")
        }
        Technique::Shard(_) => ("in_shard(shard, Interval())", "InShard(shard, Everything())"),
        Technique::Ngrams(_) => ("contains(text)", r#"Like("%" + Quote(text) + "%")"#),
        Technique::Words(_) => ("match(phrase)", "Match(phrase)"),
        Technique::Prefixes(_) => ("starts_with(text)", r#"Like(Quote(text) + "%")"#),
        Technique::Suffixes(_) | Technique::Reversed(_) => {
            ("ends_with(text)", r#"Like("%" + Quote(text))"#)
        }
        Technique::Extension(_) => (r#"ends_with(".png")"#, r#"Like("%.png")"#),
        Technique::Tokens(_) => ("combine(required_tokens)", "Combine(requiredTokens...)"),
        Technique::Sequence(_) => ("page(offset, limit)", "Page(offset, limit)"),
    };
    language.pick(python, go)
}
