//! The legacy emulator's verdicts on queries under an index file, and the indexes that it asked for.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{cases, gql_of};
use crate::formats::index_file::IndexFile;
use crate::present::json;
use crate::rules::Profile;
use crate::testing::assert_no_faults;
use crate::testing::fixture::request;

/// What matters of an index for `gql`. Its leading equality columns may come in any order and
/// direction, so they become a set of names.
fn essentials(index: &Json, gql: &str) -> Json {
    let columns = index["properties"].as_array().unwrap();
    let mut held_equal = BTreeSet::new();
    for column in columns {
        let name = column["name"].as_str().unwrap();
        if !gql.contains(&format!(" {name} = ")) || !held_equal.insert(name) {
            break;
        }
    }
    let is_held = |column: &Json| held_equal.contains(column["name"].as_str().unwrap());
    let others: Vec<&Json> = columns.iter().filter(|column| !is_held(column)).collect();
    json!([index["ancestor"], held_equal, others])
}

fn disagreement(case: &Json) -> Option<String> {
    let gql = gql_of(case);
    let file = IndexFile::parse(case["index_yaml"].as_str().unwrap()).unwrap();
    let request = request(gql, &Profile::LEGACY)
        .with(|settings| settings.indexes = Some(file.indexes.into()));
    let report = json::before_running(&request.judge(None), None, &[]);

    let wanted_verdict = case["verdict"].as_str().unwrap();
    if report["verdict"] != wanted_verdict {
        return Some(format!("{gql}\ngot {}, wanted {wanted_verdict}", report["verdict"]));
    }

    // The emulator's suggestion was recorded only where no index is declared.
    let wanted = [essentials(case.get("missing")?, gql)];
    let missing = report["missing_indexes"].as_array().unwrap();
    let got: Vec<Json> = missing.iter().map(|index| essentials(index, gql)).collect();
    if got == wanted { None } else { Some(format!("{gql}\ngot    {got:?}\nwanted {wanted:?}")) }
}

#[test]
fn index_verdicts_agree_with_the_datastore_emulator() {
    assert_no_faults(cases("indexes", 490).iter().filter_map(disagreement).collect());
}
