//! `dslens.toml`: where an application's files are, and what is known of it that no file says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;

use super::accepted::ACCEPTED_FILE;
use super::{Result, read_text, toml};
use crate::model::text::joined;
use crate::plan::tariff::{OwnPrices, PriceTier, Prices};
use crate::query::parse_filter;
use crate::rules::Profile;

pub const CONFIG_FILE: &str = "dslens.toml";

/// The settings of one application. Each is optional, and a flag wins over it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The file that these settings came from, if there is one.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// The nearest `dslens-accepted.toml`, which is looked for in the same way.
    #[serde(skip)]
    pub accepted: Option<PathBuf>,
    /// The index file. It is written relative to the settings' folder, and joined to that here.
    pub indexes: Option<PathBuf>,
    profile: Option<ProfileName>,
    /// Patterns, as in `.gitignore`, of the source that is not part of the application.
    exclude: Vec<ExcludePattern>,
    prices: PriceConfig,
    pub kinds: BTreeMap<String, KindConfig>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KindConfig {
    /// How many entities the kind has in production.
    pub entities: Option<std::num::NonZeroU64>,
    /// The share of those entities that meets each condition.
    pub shares: BTreeMap<Condition, Share>,
    /// Whether the kind's queries and indexes are left out of the audit.
    pub ignore: bool,
    /// The recipes that production has saved on every entity of the kind, by name.
    pub deployed: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PriceConfig {
    tier: Option<TierName>,
    read: Option<Dollars>,
    write: Option<Dollars>,
    delete: Option<Dollars>,
    storage: Option<Dollars>,
}

// Each of these types checks its value as it is read, so that a fault is reported with its line.

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct ProfileName(&'static Profile);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct ExcludePattern(String);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct TierName(PriceTier);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Dollars(pub f64);

/// A GQL condition, such as `state = 2`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Condition(String);

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Share(f64);

impl Condition {
    pub fn gql(&self) -> &str {
        &self.0
    }
}

impl Share {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<String> for ProfileName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let names = joined(Profile::ALL.map(|profile| profile.name), ", ");
        Profile::named(&name).map(Self).ok_or(format!("the profile is one of {names}"))
    }
}

impl TryFrom<String> for ExcludePattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        // People write `./old` for the folder beside the file, which git spells `/old`.
        let pattern = match pattern.strip_prefix("./") {
            Some(rest) => format!("/{rest}"),
            None => pattern,
        };
        GitignoreBuilder::new("").add_line(None, &pattern).map_err(|error| error.to_string())?;
        Ok(Self(pattern))
    }
}

impl TryFrom<String> for TierName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse().map(Self)
    }
}

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        if (0.0..1e6).contains(&amount) {
            Ok(Self(amount))
        } else {
            Err("expected dollars, such as 0.03")
        }
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(gql: String) -> Result<Self, String> {
        match parse_filter(&gql) {
            Ok(_) => Ok(Self(gql)),
            Err(error) => Err(format!("this is not a GQL condition: {}", error.message)),
        }
    }
}

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(share: f64) -> Result<Self, Self::Error> {
        if (0.0..=1.0).contains(&share) {
            Ok(Self(share))
        } else {
            Err("a share is a number from 0 to 1, such as 0.05 for 5%")
        }
    }
}

impl Config {
    /// Reads the nearest `dslens.toml` in the folder of `path` or above it. There need not be one.
    pub fn find(path: &Path) -> Result<Self> {
        let mut config = match nearest_file(path, CONFIG_FILE) {
            Some(file) => Self::read(&file)?,
            None => Self::default(),
        };
        config.accepted = nearest_file(path, ACCEPTED_FILE);
        Ok(config)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let config = Self::parse(&read_text(path)?);
        let mut config = config.map_err(|error| error.in_file(path.display()))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        config.indexes = config.indexes.map(|indexes| folder.join(indexes));
        config.path = Some(path.to_owned());
        Ok(config)
    }

    pub fn parse(text: &str) -> Result<Self> {
        toml::parse(text)
    }

    /// The folder that holds the settings, which is the application's.
    pub fn folder(&self) -> Option<&Path> {
        let folder = self.path.as_ref()?.parent()?;
        Some(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })
    }

    pub fn profile(&self) -> Option<&'static Profile> {
        self.profile.map(|name| name.0)
    }

    /// The prices, with those that flags give in place of the settings' own.
    pub fn prices(&self, tier: Option<PriceTier>, flags: OwnPrices) -> Prices {
        let stated = self.prices;
        if let Some(tier) = tier {
            // Whoever asks for a tier wants its figures, and not the file's.
            return Prices::new(tier, flags);
        }
        let amount = |dollars: Option<Dollars>| dollars.map(|dollars| dollars.0);
        let own = OwnPrices {
            read: flags.read.or(amount(stated.read)),
            write: flags.write.or(amount(stated.write)),
            delete: flags.delete.or(amount(stated.delete)),
            storage: flags.storage.or(amount(stated.storage)),
        };
        Prices::new(stated.tier.map(|name| name.0).unwrap_or_default(), own)
    }

    pub fn ignores(&self, kind: &str) -> bool {
        self.kinds.get(kind).is_some_and(|settings| settings.ignore)
    }

    /// Whether it gives a kind's size or shares.
    pub fn describes(&self, kind: &str) -> bool {
        self.kinds.get(kind).is_some_and(|it| it.entities.is_some() || !it.shares.is_empty())
    }

    pub fn is_deployed(&self, kind: &str, recipe: &str) -> bool {
        self.kinds.get(kind).is_some_and(|kind| kind.deployed.iter().any(|name| name == recipe))
    }

    pub fn exclusions(&self) -> Exclusions {
        let Some(root) = self.folder().and_then(|folder| folder.canonicalize().ok()) else {
            return Exclusions::default();
        };
        let mut patterns = GitignoreBuilder::new(root);
        for ExcludePattern(pattern) in &self.exclude {
            // Each was checked when it was read.
            let _ = patterns.add_line(None, pattern);
        }
        Exclusions(patterns.build().ok().filter(|patterns| !patterns.is_empty()))
    }
}

/// The file of this name in the folder of `path`, or else in the nearest folder above that has one.
fn nearest_file(path: &Path, name: &str) -> Option<PathBuf> {
    let current = Path::new(".").canonicalize().unwrap_or_default();
    // A path that is not there is reported by whatever goes on to read it.
    let start = path.canonicalize().unwrap_or_else(|_| current.clone());
    let file = start.ancestors().map(|folder| folder.join(name)).find(|file| file.is_file())?;
    Some(file.strip_prefix(&current).unwrap_or(&file).to_owned())
}

/// The files and folders that the settings leave out of a scan.
#[derive(Clone, Debug, Default)]
pub struct Exclusions(Option<Gitignore>);

impl Exclusions {
    /// Whether a pattern names this very file or folder. A walk leaves out what is inside a folder
    /// by not entering it, so one that is named on the command line is still read.
    pub fn contains(&self, path: &Path) -> bool {
        let Some(patterns) = &self.0 else { return false };
        let Ok(whole) = path.canonicalize() else { return false };
        whole.starts_with(patterns.path()) && patterns.matched(&whole, whole.is_dir()).is_ignore()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::Place;

    const SETTINGS: &str = r#"# Ours.
indexes = "config/index.yaml"
profile = "legacy"
exclude = ["old_py2", "./tools/*.py"]

[kinds.Gate] # The large one.
entities = 2_000_000
shares = { "state = 2" = 0.30, "team = 'web'" = 0.05 }

[kinds.OnlyInTests]
ignore = true
"#;

    #[test]
    fn the_nearest_file_above_is_found_and_its_paths_start_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for inner in ["app/old_py2", "tools", "app/tools"] {
            std::fs::create_dir_all(root.join(inner)).unwrap();
            std::fs::write(root.join(inner).join("a.py"), "").unwrap();
        }
        let as_notepad_saves_it = format!("\u{feff}{}", SETTINGS.replace('\n', "\r\n"));
        std::fs::write(root.join(CONFIG_FILE), as_notepad_saves_it).unwrap();

        let config = Config::find(&root.join("app/tools/a.py")).unwrap();
        assert_eq!(config.indexes, Some(root.join("config/index.yaml")));
        assert_eq!(config.profile().unwrap().name, "legacy");
        assert!(config.ignores("OnlyInTests") && !config.ignores("Gate"));
        assert_eq!(config.kinds["Gate"].shares[&Condition("state = 2".into())], Share(0.3));
        let is_excluded = |path| config.exclusions().contains(&root.join(path));
        let paths = ["app/old_py2", "tools/a.py", "app/tools/a.py"];
        assert_eq!(paths.map(is_excluded), [true, true, false]);
    }

    #[test]
    fn a_fault_has_its_line() {
        for (right, wrong, line, cause) in [
            ("indexes =", "index =", 2, "unknown field `index`"),
            ("legacy", "native", 3, "one of gae2009, legacy, firestore"),
            ("2_000_000", "-1", 7, "invalid value"),
            ("0.30", "30", 8, "from 0 to 1"),
            ("state = 2", "state ==== 2", 8, "not a GQL condition"),
            ("ignore =", "ignored =", 11, "unknown field `ignored`"),
        ] {
            let error = Config::parse(&SETTINGS.replace(right, wrong)).unwrap_err();
            assert!(matches!(error.place, Place::At(found, _) if found == line), "{error}");
            assert!(error.cause.contains(cause), "{error}");
        }
    }
}
