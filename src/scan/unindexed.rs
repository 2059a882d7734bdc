//! Finds the properties that a query names although its model keeps them out of every index.
//! Datastore accepts such a query, and returns nothing.

use std::rc::Rc;

use super::interpreter::{AnalysisCache, Interpreter};
use super::libraries::{Library, ModelStyle};
use super::models::{Model, ModelProperty};
use super::project::{FileId, FunctionId, Project};
use crate::model::{KEY, Value};
use crate::query::{Cmp, Op, Operand, Query, Unindexed};

/// The models of a kind that a site queries. `site_models` are those that the site was seen with,
/// and `file` is where it is.
pub fn models_of(
    kind: &str,
    project: &Project<'_>,
    cache: &mut AnalysisCache,
    file: FileId,
    library: &Library,
    site_models: &[Rc<Model>],
) -> Vec<Rc<Model>> {
    let mut models: Vec<_> =
        site_models.iter().filter(|model| model.kind == kind).cloned().collect();
    if models.is_empty() && library.model_style != ModelStyle::None {
        models.extend(model_named(project, cache, file, kind));
    }
    models
}

/// `models` are those of the query's kind.
pub fn unindexed_properties(
    project: &Project<'_>,
    library: &Library,
    models: &[Rc<Model>],
    query: &Query,
) -> Vec<Unindexed> {
    let kind = query.kind_name().unwrap_or_default();
    let mut unindexed = Vec::new();
    for (name, _) in query.mentions() {
        if name == KEY || (library.indexes_null && compares_with_null(query, name)) {
            continue;
        }
        if let Some(property) = unindexed_in_all(models, name) {
            unindexed.push(Unindexed {
                kind: kind.to_owned(),
                property: name.to_owned(),
                file: project.source(property.file).name.clone(),
                line: property.line,
            });
        }
    }
    unindexed
}

/// A query that names its kind by a string is taken to be of the class with that name, if its file
/// can see one.
fn model_named(
    project: &Project<'_>,
    cache: &mut AnalysisCache,
    file: FileId,
    kind: &str,
) -> Option<Rc<Model>> {
    let class = project.nearest_class(file, kind)?;
    if !project.can_see(file, class.file) {
        return None;
    }
    let model =
        Interpreter::new(project, cache, FunctionId::module_body(class.file)).model(class)?;
    // A class that is stored under some other kind says nothing of this one.
    if model.kind == kind { Some(model) } else { None }
}

/// The first declaration of a property, if none of the models that declare it has it indexed.
fn unindexed_in_all<'m>(models: &'m [Rc<Model>], name: &str) -> Option<&'m ModelProperty> {
    let mut declarations = models.iter().filter_map(|model| model.property(name));
    let first = declarations.next()?;
    if first.is_indexed || declarations.any(|other| other.is_indexed) {
        return None;
    }
    Some(first)
}

fn compares_with_null(query: &Query, property: &str) -> bool {
    let equals_null = Op::Compare(Cmp::Eq, Operand::Value(Value::Null));
    query.filter.tests().any(|test| test.property == property && test.op == equals_null)
}
