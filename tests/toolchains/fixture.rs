//! A folder to run dslens in, and entities with something for every recipe.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value as Json, json};

pub const PROJECT: &str = "dslens-test";
pub const RECIPES: &str = include_str!("recipes.toml");

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with `items.db`, which holds so many [`items`] and these recipes.
    pub fn with_items(count: usize, recipes: &str) -> Self {
        let folder = Self::new();
        folder.import("items.db", &items(count));
        folder.write("recipes.toml", recipes);
        folder.run(&["recipes", "--db", "items.db", "--apply", "recipes.toml"]);
        folder
    }

    /// Lists the recipes of `items.db` in the settings as deployed, so that `--live` may use them.
    pub fn deploy_recipes(&self) {
        self.run(&["recipes", "--db", "items.db", "--save", "deployed.toml", "--force"]);
        let saved = self.read("deployed.toml");
        let names: Vec<_> = saved.lines().filter_map(|line| line.strip_prefix("name = ")).collect();
        self.write("dslens.toml", &format!("[kinds.Item]\ndeployed = [{}]\n", names.join(", ")));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Imports entities in the REST API's JSON, by way of a file that is named like the workspace.
    pub fn import(&self, db: &str, entities: &[Json]) {
        let file = db.replace(".db", ".jsonl");
        let lines: Vec<String> = entities.iter().map(Json::to_string).collect();
        self.write(&file, &lines.join("\n"));
        self.run(&["import", "--db", db, &file]);
    }

    /// The binary, in this folder and with nothing of the user's environment.
    pub fn dslens(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dslens"));
        command.args(arguments).current_dir(self.0.path()).env_clear().env("HOME", self.0.path());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        succeed(&mut self.dslens(arguments))
    }

    pub fn export(&self, db: &str) -> Vec<Json> {
        let text = self.run(&["export", "--db", db]);
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// The path of a program that uses generated code.
pub fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/toolchains/application").join(name)
}

/// Go with Debian's packages, so that nothing is downloaded, and with those under each of `roots`.
pub fn go(roots: &[&Path]) -> Command {
    let installed = std::env::var_os("GOPATH").unwrap_or("/usr/share/gocode".into());
    let paths = std::env::split_paths(&installed).chain(roots.iter().map(PathBuf::from));
    let mut command = Command::new("go");
    command.env("GO111MODULE", "off").env("GOPATH", std::env::join_paths(paths).unwrap());
    command
}

/// Both of a command's streams as text.
pub fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// Runs a command that must succeed, and returns what it printed on stdout.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let start: String = said(&output).chars().take(6000).collect();
    assert!(output.status.success(), "{command:?}\n{start}");
    String::from_utf8(output.stdout).unwrap()
}

/// The same entities every time. Each property is sometimes missing, null, or a list.
pub fn items(count: usize) -> Vec<Json> {
    let pools = value_pools();
    let mut random = fastrand::Rng::with_seed(7);
    (1..=count).map(|id| item(id, &pools, &mut random)).collect()
}

fn item(id: usize, pools: &[(&str, Vec<Json>)], random: &mut fastrand::Rng) -> Json {
    let mut properties = json!({});
    for (name, pool) in pools {
        let first = &pool[random.usize(..pool.len())];
        let second = &pool[random.usize(..pool.len())];
        // A prefix or a reversed copy is searched by a range only if it is no list.
        let may_be_list = !["author", "mail"].contains(name);
        properties[name] = match random.u8(..12) {
            0 => continue,
            1 => json!({"nullValue": null}),
            2 | 3 if may_be_list => json!({"arrayValue": {"values": [first, second]}}),
            _ => first.clone(),
        };
    }
    properties["blurb"] = json!({"stringValue": "not indexed", "excludeFromIndexes": true});
    json!({"key": {"path": [{"kind": "Item", "id": id.to_string()}]}, "properties": properties})
}

fn texts(separated_by_semicolons: &str) -> Vec<Json> {
    separated_by_semicolons.split(';').map(|text| json!({"stringValue": text})).collect()
}

fn integers(numbers: &[i64]) -> Vec<Json> {
    numbers.iter().map(|number| json!({"integerValue": number.to_string()})).collect()
}

/// Each property of an item, with the values that it may have.
fn value_pools() -> [(&'static str, Vec<Json>); 16] {
    let moments = "2018-01-31T14:59:59Z 2018-01-31T15:00:00Z 2018-02-14T09:00:00Z \
                   2018-02-28T15:00:00Z 2018-12-31T23:00:00Z 2020-02-29T00:00:00Z";
    let titles =
        "apple pie;Happy APPS;papp;ap pp;東京都の本;京都の大学;京都大学😀;ＡＰＰＬＥ;a;100%";
    [
        ("title", texts(titles)),
        ("status", texts("published;unpublished;draft")),
        ("category", [texts("sports;cooking;art;travel"), integers(&[7])].concat()),
        (
            "price",
            [integers(&[0, 700, 1000, 2999, 3000, 4000, 5000, 9999, 10000]), texts("free")]
                .concat(),
        ),
        ("weight", [0.5, 1.0, 1.5, 2.0, 3.0, 3.5, 12.0].map(|x| json!({"doubleValue": x})).into()),
        ("made", moments.split(' ').map(|moment| json!({"timestampValue": moment})).collect()),
        ("author", texts("Tanaka;tanabe;TANAKA;Nakata;田中😀;Osaka")),
        ("mail", texts("a@example.com;b@example.org;😀@example.com;example.com")),
        ("file", texts("a.png;b.PNG;c.tar.gz;png;d.png.bak")),
        ("size", [texts("s;m;l"), integers(&[40]), vec![json!({"booleanValue": true})]].concat()),
        ("color", texts("red;blue;r|d")),
        ("note", texts("new;renew;used;en")),
        ("stock", integers(&[0, 1, 5, 10, 50])),
        ("tags", texts("a;b;c")),
        (
            "cover",
            vec![
                json!({"blobValue": "AAH/"}),
                json!({"geoPointValue": {"latitude": 35.5, "longitude": 139.5}}),
            ],
        ),
        ("shelf", vec![json!({"entityValue": {"properties": {"row": {"integerValue": "2"}}}})]),
    ]
}
