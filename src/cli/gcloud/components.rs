//! `gcloud components list`, by which a harness checks that an emulator is installed.

use serde_json::{Value as Json, json};

use crate::error::{ErrorKind, Result};

/// The id and the name of each component.
const COMPONENTS: [(&str, &str); 3] = [
    ("beta", "gcloud Beta Commands"),
    ("cloud-datastore-emulator", "Cloud Datastore Emulator"),
    ("cloud-firestore-emulator", "Cloud Firestore Emulator"),
];

/// `filter` can only pick components by their ids.
pub fn listing(format: Option<&str>, filter: Option<&str>) -> Result<String> {
    let mut components = Vec::new();
    for (id, name) in COMPONENTS {
        if filter.is_none_or(|filter| filter.contains(id) || filter.ends_with("Installed")) {
            components.push(json!({"id": id, "name": name, "state": {"name": "Installed"}}));
        }
    }

    let format = format.unwrap_or("value(state.name,name,id)");
    if format == "json" {
        return Ok(format!("{:#}", Json::from(components)));
    }
    let Some(fields) = format.strip_prefix("value(").and_then(|rest| rest.strip_suffix(')')) else {
        let cause = format!("dslens's stand-in lists components as json or value(…), not {format}");
        return Err(ErrorKind::Usage.because(cause));
    };
    let lines: Vec<_> = components.iter().map(|component| values(component, fields)).collect();
    Ok(lines.join("\n"))
}

/// `fields` is such as `id,state.name`. One that a component lacks is empty, as in gcloud.
fn values(component: &Json, fields: &str) -> String {
    let mut values = Vec::new();
    for field in fields.split(',') {
        let pointer = format!("/{}", field.trim().replace('.', "/"));
        values.push(component.pointer(&pointer).and_then(Json::as_str).unwrap_or_default());
    }
    values.join("\t")
}
