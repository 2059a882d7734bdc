//! The search function for one statement. It checks its arguments, sets up the search for the shape
//! that they choose, and runs it.

use super::argument::ArgumentKind;
use super::branches::BranchTree;
use super::conditions::ConditionWriter;
use super::names::Names;
use super::saving::SavedKind;
use super::signature::Signature;
use super::steps::StepWriter;
use super::syntax::{on_one_line, quoted};
use super::{Language, NoFunction, Page, checks};
use crate::model::text::width;
use crate::query::{Query, Select};

/// `kind` is `None` if the design gives the statement's kind no recipe.
pub fn search_function(
    page: &Page,
    name: &str,
    kind: Option<&SavedKind<'_>>,
    globals: &mut Names,
) -> Result<String, NoFunction> {
    if !page.shapes.iter().all(|(pin, _)| is_page_of(page.kind(), &pin.shape)) {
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

/// Whether the shape asks for whole entities of the kind, from the first of them.
fn is_page_of(kind: &str, shape: &Query) -> bool {
    shape.kind_name() == Some(kind)
        && shape.select == Select::Entities
        && shape.aggregates.is_empty()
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
    };

    let mut steps_by_shape = Vec::new();
    for (pin, example) in &page.shapes {
        let steps = writer.steps(pin, example)?;
        steps_by_shape.push(steps.iter().map(|step| language.render(step)).collect());
    }
    let template = &page.statement.template;
    Some(BranchTree::of(template, &steps_by_shape).write(template, signature))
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
        parameters += "cursor: Optional[str] = None,\n";

        let kind = quoted(self.page.kind());
        let body = format!(
            "search = Search({kind}, {source}, cursor)\n{}return search.run()\n",
            self.body
        );
        format!(
            "\n{}def {}(\n{}) -> Page[{item_type}]:\n{}\n",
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

        let kind = quoted(self.page.kind());
        let body = Language::Go.indented(&format!(
            "search := newSearch({kind}, p.Namespace, p.Cursor)\n{}\
             return run[T](ctx, client, search, {table})\n",
            self.body
        ));
        format!(
            "{choice_types}\
             // {params} takes a field as not given if it is nil, empty or the zero time.\n\
             // That leaves an optional filter out, and is an error for a required one.\n\
             type {params} struct {{\n{fields}}}\n\n\
             // {name} returns one page. T is the kind's struct, or datastore.PropertyList.\n\
             //\n{gql}\
             func {name}[T any](ctx context.Context, client *datastore.Client, p {params}) \
             (Page[T], error) {{\n{body}}}\n\n"
        )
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
        fields.push(("Cursor", "string".to_owned()));

        let widest = fields.iter().map(|(name, _)| width(name)).max().unwrap_or(0);
        let mut text = String::new();
        for (name, go_type) in fields {
            text += &format!("\t{name:widest$} {go_type}\n");
        }
        text
    }
}
