//! Decodes a query's kind, from a model, a class or a string.

use std::rc::Rc;

use super::{QueryDecoder, UNKNOWN_KIND};
use crate::model::Value;
use crate::query::{Cmp, Filter};
use crate::scan::Doubt;
use crate::scan::libraries::ArgumentRole;
use crate::scan::models::{Discriminator, Model};
use crate::scan::readers::SourceLanguage;
use crate::scan::symbolic::{Symbolic, SymbolicValue};

impl<'s> QueryDecoder<'_, 's> {
    pub(super) fn set_kind(&mut self, value: &SymbolicValue<'s>) {
        let is_fixed = matches!(**value, Symbolic::Literal(_));
        let resolved = self.flatten(std::slice::from_ref(value)).pop();
        // A kind that is empty on only some paths is most likely a helper's result for an error,
        // or a variable's first value. That does not make a kindless query.
        if !is_fixed && resolved.as_ref().is_none_or(|kind| kind.as_text() == Some("")) {
            self.add_doubt(Doubt::Kind, value);
            self.query.kind = Some(UNKNOWN_KIND.into());
            return;
        }
        let Some(value) = resolved else { return };
        if self.is_ancestor_in_place_of_kind(&value) {
            self.add_ancestor(&value);
            return;
        }
        if let Symbolic::Opaque(call) = &*value {
            // `Car.class.getSimpleName()` and `Key.getKind(Car.class)` both stand for the class.
            let class = call.arguments.at(0);
            if call.name == "getSimpleName" || (call.name == "getKind" && class.is_some()) {
                if let Some(class) = class.or(call.receiver.as_ref()) {
                    self.set_kind(class);
                }
                return;
            }
        }

        let name = self.kind_name(&value).unwrap_or_else(|| {
            self.add_doubt(Doubt::Kind, &value);
            UNKNOWN_KIND.to_owned()
        });
        // The empty name makes a kindless query.
        self.query.kind = if name.is_empty() { None } else { Some(name.as_str().into()) };
        self.kind_value = Some(value);
    }

    /// Java's low-level API has `new Query(ancestor)` beside `new Query(kind)`. No types are known,
    /// so an ancestor is told by a name such as `key` or `parentKey`.
    fn is_ancestor_in_place_of_kind(&self, value: &SymbolicValue<'s>) -> bool {
        let mut starts = self.library.starts.iter();
        starts.any(|start| start.roles == [ArgumentRole::Kind, ArgumentRole::Ancestor])
            // Leaving out the first letter matches both `key` and `Key`.
            && value.name().ends_with("ey")
    }

    fn kind_name(&mut self, value: &SymbolicValue<'s>) -> Option<String> {
        match &**value {
            Symbolic::Model(model, _) => {
                self.set_model(model);
                Some(model.kind.clone())
            }
            Symbolic::Symbol(..) if let Some(kind) = metadata_kind(value.name()) => {
                Some(kind.to_owned())
            }
            // In Go a name with a capital is merely exported, and a kind is always a string.
            _ if value.looks_like_a_class() && self.library.language != SourceLanguage::Go => {
                self.doubts.push(Doubt::Model(value.name().to_owned()));
                Some(value.name().to_owned())
            }
            _ => self.path.text(value),
        }
    }

    fn set_model(&mut self, model: &Rc<Model>) {
        self.model = Some(model.clone());
        if let Some(base) = &model.unread_base {
            self.doubts.push(Doubt::Base(base.clone()));
        }
        if let Some(Discriminator { property, value }) = &model.discriminator {
            let filter = Filter::compare(property, Cmp::Eq, Value::text(value));
            self.add_filters(ArgumentRole::Kind, [filter]);
        }
    }
}

/// The kind that one of the Java libraries' constants, such as `KIND_METADATA_KIND`, stands for.
fn metadata_kind(constant: &str) -> Option<&'static str> {
    match constant.strip_suffix("_METADATA_KIND")? {
        "KIND" => Some("__kind__"),
        "PROPERTY" => Some("__property__"),
        "NAMESPACE" => Some("__namespace__"),
        _ => None,
    }
}
