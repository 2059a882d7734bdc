//! Reads a call of gstore-node as the calls of the Node client that it makes.

use tree_sitter::Node;

use super::literals::{ListOptions, ScriptNode};
use super::{GstoreModels, LIBRARY, QUERY_METHODS, START, is_model_call};
use crate::scan::readers::SyntaxReader;
use crate::scan::syntax::{ArgumentSyntax, BinaryOp, Syntax};

/// The variable that holds a call's model while the call is read. No source can have this name.
const MODEL: &str = "gstore#model";

/// One use of a model, as it is being read.
struct ModelUse<'r, 's, 't> {
    reader: &'r mut SyntaxReader<'s>,
    /// The call, or the method itself if that is handed on without being called.
    node: ScriptNode<'t>,
    /// The `Model.method` in it.
    method: Node<'t>,
}

/// Returns `None` for a node that is no use of the library, which is then read as usual.
pub fn read<'s>(
    reader: &mut SyntaxReader<'s>,
    node: Node<'_>,
    models: &GstoreModels,
) -> Option<Syntax<'s>> {
    // Nothing that is read here is reported with its file, so that needs no name.
    let node = ScriptNode::new(node, "", reader.text);
    let is_call = node.kind() == "call_expression";
    if is_call && is_model_call(node) {
        // The schema comes first, so that the value of the whole is the kind.
        let arguments = node.arguments().into_iter().rev();
        return Some(Syntax::Block(arguments.map(|it| reader.read(it.node)).collect()));
    }

    let method = if is_call { node.field("function")? } else { node };
    if method.kind() != "member_expression" {
        return None;
    }
    let receiver = method.field("object")?;
    let name = method.field("property")?.text();
    let arguments = node.arguments();
    let is_use = match name {
        // Other libraries' `query` takes the query's text, so one with no argument is gstore's.
        "query" => is_call && (arguments.is_empty() || models.may_be_model(receiver)),
        _ if !QUERY_METHODS.contains(&name) => false,
        _ if is_call => models.may_be_model(receiver),
        _ => models.is_declared(receiver) && models.may_be_model(receiver),
    };
    if !is_use {
        return None;
    }

    // The arguments are read too, since other queries may be made inside them.
    let mut parts = vec![Syntax::declare(Syntax::Name(MODEL), reader.read(receiver.node))];
    parts.extend(arguments.iter().map(|argument| reader.read(argument.node)));
    let mut model_use = ModelUse { reader, node, method: method.node };
    parts.push(match name {
        "query" => model_use.start(),
        "list" if is_call => {
            let options = arguments.first().map(|options| ListOptions::read(*options));
            model_use.list(&options.unwrap_or_default(), models)
        }
        // Whoever gets the method may pass it anything.
        "list" => model_use.list(&ListOptions::in_doubt(), models),
        "findOne" => model_use.run(&find_one(&arguments).unwrap_or_else(ListOptions::in_doubt)),
        _ => model_use.run(&find_around(&arguments).unwrap_or_else(ListOptions::in_doubt)),
    });
    Some(Syntax::Block(parts))
}

/// `findOne({ a, b }, ancestors)` holds each key equal.
fn find_one(arguments: &[ScriptNode<'_>]) -> Option<ListOptions> {
    let keys = arguments.first()?.entries()?.into_iter();
    Some(ListOptions {
        filters: Some(keys.map(|(key, _)| (key, "=".to_owned())).collect()),
        has_ancestor: arguments.get(1).map(|ancestors| !ancestors.is_null()),
        ..ListOptions::default()
    })
}

/// `findAround('a', value, { after: 9 })` is a range and a sort, which descends for `after`.
fn find_around(arguments: &[ScriptNode<'_>]) -> Option<ListOptions> {
    let property = arguments.first()?.string()?;
    let is_after = arguments.get(2)?.entries()?.iter().any(|(key, _)| key == "after");
    let operator = if is_after { ">" } else { "<" };
    Some(ListOptions {
        filters: Some(vec![(property.clone(), operator.to_owned())]),
        order: Some(vec![(property, is_after)]),
        ..ListOptions::default()
    })
}

impl<'s> ModelUse<'_, 's, '_> {
    fn start(&mut self) -> Syntax<'s> {
        let library = self.reader.add_import(LIBRARY.to_owned());
        self.call(library, START, vec![Syntax::Name(MODEL)])
    }

    /// Every call that it makes has the place of the one in the source.
    fn call(
        &mut self,
        object: Syntax<'s>,
        name: &'s str,
        arguments: Vec<Syntax<'s>>,
    ) -> Syntax<'s> {
        let arguments = arguments.into_iter().map(ArgumentSyntax::positional).collect();
        self.reader.call(self.node.node, Some(self.method), object.member(name), arguments)
    }

    /// The defaults depend on the model, which only the interpreter will know. So there is a branch
    /// for each kind that has some.
    fn list(&mut self, options: &ListOptions, models: &GstoreModels) -> Syntax<'s> {
        let other_defaults = if models.has_stray_defaults {
            ListOptions::in_doubt()
        } else {
            ListOptions::default()
        };
        let mut branches = self.run(&options.over(&other_defaults));
        for (kind, defaults) in &models.list_defaults {
            let operands = Box::new([Syntax::Name(MODEL), Syntax::text(kind)]);
            let run = self.run(&options.over(defaults));
            branches = Syntax::if_else(Syntax::Binary(BinaryOp::Equal, operands), run, branches);
        }
        branches
    }

    fn run(&mut self, options: &ListOptions) -> Syntax<'s> {
        let mut query = self.start();
        for (property, operator) in options.filters.iter().flatten() {
            let condition = vec![Syntax::text(property), Syntax::text(operator), Syntax::Unknown];
            query = self.call(query, "filter", condition);
        }
        if options.has_ancestor == Some(true) {
            query = self.call(query, "hasAncestor", vec![Syntax::Unknown]);
        }
        for (property, descends) in options.order.iter().flatten() {
            let flag = ArgumentSyntax::named("descending", Syntax::boolean(*descends));
            query =
                self.call(query, "order", vec![Syntax::text(property), Syntax::Record(vec![flag])]);
        }
        if let Some(properties) = &options.select {
            let names = properties.iter().map(|property| Syntax::text(property)).collect();
            query = self.call(query, "select", vec![Syntax::List(names)]);
        }
        if options.is_in_doubt {
            query = self.call(query, "filter", vec![Syntax::Unknown]);
        }
        self.call(query, "run", Vec::new())
    }
}
