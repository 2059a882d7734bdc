//! What came of one case, in a form that is the same for a recording, a report and a server's reply.

use serde_json::{Value as Json, json};

use crate::engine::{Report, Verdict};
use crate::formats::rest::items;

#[derive(Debug, PartialEq)]
pub enum Observed {
    Rejected,
    /// Each row is its key's last id or name, in a list with the projected values if there are any.
    /// They are sorted if the case leaves their order open.
    Rows(Vec<Json>),
    /// The type and the value of each aggregate.
    Aggregates(Vec<String>),
    /// Anything else, such as a crash or a missing index. No case records this.
    Failure(String),
}

impl Observed {
    pub fn recorded_in(case: &Json) -> Self {
        match (case["verdict"].as_str().unwrap(), case.get("aggregate")) {
            ("rejected", _) => Self::Rejected,
            ("ok", Some(aggregate)) => Self::Aggregates(vec![typed_number(aggregate)]),
            ("ok", None) => Self::rows(case["rows"].as_array().unwrap().clone(), case),
            (other, _) => panic!("the verdict is {other}"),
        }
    }

    pub fn in_report(report: &Report, case: &Json) -> Self {
        let judged = report.judged();
        match (judged.verdict(), report.answered()) {
            (Verdict::Rejected, None) => Self::Rejected,
            (Verdict::Ok, Some(_)) => {
                let json = report.to_json();
                let entities = json["results"].as_array().unwrap();
                Self::answer(entities.iter(), &json["aggregates"], case)
            }
            (verdict, _) => Self::Failure(format!("{verdict:?}: {:?}", judged.diagnostics)),
        }
    }

    /// `reply` is the body that a REST method returned.
    pub fn in_reply(reply: &Json, case: &Json) -> Self {
        if reply["error"]["status"] == "INVALID_ARGUMENT" {
            return Self::Rejected;
        }
        let batch = &reply["batch"];
        let is_whole_answer = matches!(
            batch["moreResults"].as_str(),
            Some("NO_MORE_RESULTS" | "MORE_RESULTS_AFTER_LIMIT")
        );
        if reply.get("error").is_some() || !is_whole_answer {
            return Self::Failure(reply.to_string());
        }
        let entities = items(&batch["entityResults"]).iter().map(|result| &result["entity"]);
        Self::answer(entities, &batch["aggregationResults"][0]["aggregateProperties"], case)
    }

    fn answer<'a>(
        entities: impl Iterator<Item = &'a Json>,
        aggregates: &Json,
        case: &Json,
    ) -> Self {
        if let Some(by_alias) = aggregates.as_object()
            && !by_alias.is_empty()
        {
            return Self::Aggregates(by_alias.values().map(typed_number).collect());
        }
        let projected = items(&case["projected"]);
        Self::rows(entities.map(|entity| row(entity, projected)).collect(), case)
    }

    fn rows(mut rows: Vec<Json>, case: &Json) -> Self {
        if case["ordered"] == false {
            rows.sort_by_cached_key(Json::to_string);
        }
        Self::Rows(rows)
    }
}

/// Splits a REST value into its type, such as `integerValue`, and its content.
fn type_and_content(value: &Json) -> (&str, &Json) {
    let mut fields = value.as_object().unwrap().iter();
    let (type_name, content) = fields.find(|(name, _)| name.ends_with("Value")).unwrap();
    if type_name == "nullValue" { (type_name, &Json::Null) } else { (type_name, content) }
}

/// A double is cut to nine significant digits, since the order of additions is open.
fn typed_number(value: &Json) -> String {
    let (type_name, content) = type_and_content(value);
    match content.as_f64() {
        Some(double) => format!("{type_name} {double:.8e}"),
        None => format!("{type_name} {content}"),
    }
}

fn row(entity: &Json, projected: &[Json]) -> Json {
    let last_element = items(&entity["key"]["path"]).last().unwrap();
    let label = match last_element.get("name") {
        Some(name) => name.clone(),
        None => json!(last_element["id"].as_str().unwrap().parse::<i64>().unwrap()),
    };
    if projected.is_empty() {
        return label;
    }
    let mut cells = vec![label];
    for name in projected {
        let (_, content) = type_and_content(&entity["properties"][name.as_str().unwrap()]);
        cells.push(content.clone());
    }
    cells.into()
}
