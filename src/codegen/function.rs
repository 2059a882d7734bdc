//! The search function for one statement. It checks its arguments, sets up the search for the shape
//! that they choose, and runs it.

use super::argument::ArgumentKind;
use super::branches::Branching;
use super::conditions::ConditionWriter;
use super::names::Names;
use super::saving::SavedKind;
use super::signature::Signature;
use super::steps::StepWriter;
use super::syntax::{Expression, on_one_line, quoted};
use super::{DesignedShape, Language, NoFunction, Page, checks};
use crate::model::text::width;
use crate::model::unique;
use crate::plan::Pick;
use crate::query::{Function, Query, Select};

/// `kind` is `None` if the design gives the statement's kind no recipe.
pub fn search_function(
    page: &Page,
    name: &str,
    kind: Option<&SavedKind<'_>>,
    globals: &mut Names,
) -> Result<String, NoFunction> {
    let is_pages = page.queries().all(|query| query.aggregates.is_empty());
    let is_counts = page.queries().all(is_one_count);
    if !(is_pages || is_counts)
        || !page.queries().all(|query| is_over_entities_of(page.kind(), query))
    {
        return Err(NoFunction::NotAPage);
    }

    let signature = Signature::of(page, name, globals);
    let steps = steps(page, &signature, kind).ok_or(NoFunction::Unspellable)?;
    let checks = checks::write(page, &signature);
    let body = if checks.is_empty() { steps } else { format!("{checks}\n{steps}") };

    let function = SearchFunction { page, name, signature: &signature, body };
    Ok(match globals.language {
        Language::Python | Language::Ndb => function.in_python(),
        Language::Go => function.in_go(kind.map_or("nil", |kind| &kind.table), globals),
    })
}

fn is_one_count(shape: &Query) -> bool {
    match &shape.aggregates[..] {
        [only] => matches!(only.function, Function::Count | Function::CountUpTo(1..)),
        _ => false,
    }
}

/// Whether the shape asks for, or counts, whole entities of the kind, from the first of them.
fn is_over_entities_of(kind: &str, shape: &Query) -> bool {
    shape.kind_name() == Some(kind)
        && shape.select == Select::Entities
        && shape.distinct_on.is_empty()
        && shape.paging.offset.unwrap_or(0) == 0
        && shape.paging.limit != Some(0)
}

/// The calls that set up the search, each under the choices that call for it.
fn steps(page: &Page, signature: &Signature, kind: Option<&SavedKind<'_>>) -> Option<String> {
    let language = signature.language;
    let writer = StepWriter {
        conditions: ConditionWriter { language, signature: Some(signature) },
        recipes: kind.map_or(&[], |kind| &kind.recipes),
        rewritten_properties: rewritten_properties(page),
    };

    let concerns = page.shapes.iter().map(|shape| writer.concerns(shape));
    let branching = Branching { template: &page.statement.template, signature };
    let mut code = branching.write(&concerns.collect::<Option<Vec<_>>>()?);

    for range in signature.ranges.iter().flatten().filter(|range| !range.sends_one_end) {
        let has_one_end = language.render(&range.method("has_one_end"));
        let keep = Expression::method("search", "keep", vec![range.method("condition")]);
        let remark = "A range with one end has too many periods to look up, so it is tested here.";
        let body = language.indented(&(language.comment(remark) + &language.render(&keep)));
        code += &language
            .pick(format!("if {has_one_end}:\n{body}"), format!("if {has_one_end} {{\n{body}}}\n"));
    }
    Some(code)
}

fn rewritten_properties(page: &Page) -> Vec<String> {
    let mut properties = Vec::new();
    for DesignedShape { pin, .. } in &page.shapes {
        for (clause, pick) in pin.shape.filter.clauses().iter().zip(&pin.tactic.picks) {
            if *pick != Pick::Native {
                properties.extend(clause.tests().map(|test| test.property.clone()));
            }
        }
    }
    unique(properties)
}

struct SearchFunction<'a> {
    page: &'a Page,
    name: &'a str,
    signature: &'a Signature,
    /// What comes between making the search and running it.
    body: String,
}

impl SearchFunction<'_> {
    /// The statement as the user wrote it, with `margin` before each line.
    fn gql_comment(&self, margin: &str) -> String {
        let mut comment = String::new();
        for line in self.page.statement.text().trim().lines() {
            let line = line.replace('\t', "  ");
            if !line.trim().is_empty() {
                comment += &format!("{margin}{}\n", on_one_line(line.trim_end()));
            }
        }
        comment
    }

    fn in_python(&self) -> String {
        let language = self.signature.language;
        let (first_parameter, item_type, source) = match language {
            Language::Ndb => ("model: type[ndb.Model]", "Any", "NdbSource(model)"),
            _ => ("client: datastore.Client", "datastore.Entity", "ClientSource(client)"),
        };

        let mut parameters = format!("{first_parameter},\n*,\n");
        for argument in &self.signature.arguments {
            parameters += &format!("{}: {},\n", argument.name, argument.python_type(language));
        }
        let (last_parameter, cursor, ending, result_type) = if self.signature.is_count {
            ("up_to: int | None", "None", "count(up_to)", "int".to_owned())
        } else {
            ("cursor: str | None", "cursor", "run()", format!("Page[{item_type}]"))
        };
        parameters += &format!("{last_parameter} = None,\n");

        let kind = quoted(self.page.kind());
        let body = format!(
            "search = Search({kind}, {source}, {cursor})\n{}return search.{ending}\n",
            self.body
        );
        format!(
            "\n{}def {}(\n{}) -> {result_type}:\n{}\n",
            self.gql_comment("# "),
            self.name,
            language.indented(&parameters),
            language.indented(&body),
        )
    }

    /// `table` is the code for the kind's recipes, whose properties are not loaded into a struct.
    fn in_go(&self, table: &str, globals: &mut Names) -> String {
        let name = self.name;
        let params = globals.claim(format!("{name}Params"));
        let choice_types = self.go_choice_types();
        let fields = self.go_fields();
        let gql = self.gql_comment("//\t");

        let (summary, generics, result, cursor) = if self.signature.is_count {
            ("returns the count, or UpTo if that is given and is less.", "", "int", "\"\"")
        } else {
            let summary = "returns one page. T is the kind's struct, or datastore.PropertyList.";
            (summary, "[T any]", "Page[T]", "p.Cursor")
        };
        // An area panics with a Mistake if its arguments make none, and that must become the error.
        let mut tests = self.page.queries().flat_map(|query| query.filter.tests());
        let (results, deferred) = if tests.any(|test| test.op.is_within()) {
            (format!("(_ {result}, err error)"), "defer returnMistake(&err)\n")
        } else {
            (format!("({result}, error)"), "")
        };

        let kind = quoted(self.page.kind());
        let body = Language::Go.indented(&format!(
            "{deferred}search := newSearch({kind}, p.Namespace, {cursor})\n{}return {}\n",
            self.body,
            self.go_ending(table)
        ));
        format!(
            "{choice_types}\
             // {params} takes a field as not given if it is nil, empty or the zero time.\n\
             // That leaves an optional filter out, and is an error for a required one.\n\
             type {params} struct {{\n{fields}}}\n\n\
             // {name} {summary}\n\
             //\n{gql}\
             func {name}{generics}(ctx context.Context, client *datastore.Client, p {params}) \
             {results} {{\n{body}}}\n\n"
        )
    }

    /// The call that runs the search. Code that never has Datastore count suits older libraries too.
    fn go_ending(&self, table: &str) -> String {
        if !self.signature.is_count {
            return format!("run[T](ctx, client, search, {table})");
        }
        let is_all_here =
            self.page.shapes.iter().all(|shape| shape.example.client_work().is_some());
        let function = if is_all_here { "countInClient" } else { "countInDatastore" };
        format!("{function}(ctx, client, search, p.UpTo)")
    }

    /// A type for each choice among several options, with a constant for each option.
    fn go_choice_types(&self) -> String {
        let mut text = String::new();
        for argument in &self.signature.arguments {
            let ArgumentKind::OneOf { go_type, options } = &argument.kind else { continue };
            text += &format!("type {go_type} int\n\nconst (\n");
            for (at, option) in options.iter().enumerate() {
                text += &match at {
                    0 => format!("\t{option} {go_type} = iota\n"),
                    _ => format!("\t{option}\n"),
                };
            }
            text += ")\n\n";
        }
        text
    }

    fn go_fields(&self) -> String {
        let mut fields = Vec::new();
        for argument in &self.signature.arguments {
            fields.push((argument.name.as_str(), argument.go_type()));
        }
        fields.push(("Namespace", "string".to_owned()));
        if self.signature.is_count {
            fields.push(("UpTo", "int".to_owned()));
        } else {
            fields.push(("Cursor", "string".to_owned()));
        }

        let widest = fields.iter().map(|(name, _)| width(name)).max().unwrap_or(0);
        let mut text = String::new();
        for (name, go_type) in fields {
            text += &format!("\t{name:widest$} {go_type}\n");
        }
        text
    }
}
