//! Finds the files that query Datastore with a library, or in a language, that cannot be read.
//!
//! Without this, such an application would seem to have no queries, and all its indexes would seem
//! unused. The files are not parsed. A library is in use if some line of code names it, and its
//! queries are in the files that also have one of its words for making a query.

use std::path::Path;

use rayon::prelude::*;

use super::comments::{self, Directive};
use super::files::{FileListing, read_source_text};
use super::symbolic::CallLocation;
use crate::query::lexer::is_listed;
use crate::query::{BlindCause, BlindSpot};

struct UnreadLibrary {
    name: &'static str,
    /// The extensions of the files that may use it, with spaces between them.
    extensions: &'static str,
    /// A line that has one of these shows that the library is in use.
    imports: &'static [&'static str],
    /// A line that has one of these may make a query.
    queries: &'static [&'static str],
    /// JDO and JPA serve SQL databases too. Code that has one of these is taken to use them for that.
    signs_of_sql: Option<&'static [&'static str]>,
}

const JVM: &str = "java jsp kt scala groovy";
const JAVASCRIPT: &str = "js mjs cjs jsx ts mts cts tsx";
/// These say which database JDO or JPA is connected to.
const PERSISTENCE_SETTINGS: &str = "persistence.xml jdoconfig.xml";

const JVM_CLIENTS: &[&str] = &[
    "com.google.cloud.datastore",
    "com.google.appengine.api.datastore",
    "com.googlecode.objectify",
    "com.google.cloud.spring.data.datastore",
    "org.springframework.cloud.gcp.data.datastore",
];
const JVM_QUERIES: &[&str] = &["Query", ".type(", ".`type`(", ".filter(\"", "DatastoreRepository"];

const fn library(
    name: &'static str,
    extensions: &'static str,
    imports: &'static [&'static str],
    queries: &'static [&'static str],
) -> UnreadLibrary {
    UnreadLibrary { name, extensions, imports, queries, signs_of_sql: None }
}

static UNREAD_LIBRARIES: &[UnreadLibrary] = &[
    UnreadLibrary {
        signs_of_sql: Some(&[]),
        ..library("JDO", JVM, &["javax.jdo", "jakarta.jdo"], &["newQuery(", "newNamedQuery("])
    },
    UnreadLibrary {
        signs_of_sql: Some(&[
            "org.hibernate",
            "org.eclipse.persistence",
            "org.springframework.data.jpa",
            "createNativeQuery(",
            "javax.sql.DataSource",
            "\"jdbc:",
        ]),
        ..library(
            "JPA",
            JVM,
            &["javax.persistence", "jakarta.persistence"],
            &["createQuery(", "createNamedQuery("],
        )
    },
    library("Slim3", JVM, &["org.slim3.datastore"], &["query("]),
    library("Twig", JVM, &["com.google.code.twig", "com.vercer.engine.persist"], &[".find("]),
    library("Catatumbo", JVM, &["com.jmethods.catatumbo"], &["QueryRequest"]),
    library(
        "Spotify's client",
        JVM,
        &["com.spotify.asyncdatastoreclient"],
        &["QueryBuilder.query("],
    ),
    library("Datastore's v1 messages", JVM, &["com.google.datastore.v1."], &["Query.newBuilder("]),
    library("Kotlin", "kt", JVM_CLIENTS, JVM_QUERIES),
    library("Scala", "scala", JVM_CLIENTS, JVM_QUERIES),
    library("Groovy", "groovy", JVM_CLIENTS, JVM_QUERIES),
    library("Clojure", "clj", JVM_CLIENTS, JVM_QUERIES),
    library("JSP", "jsp", JVM_CLIENTS, JVM_QUERIES),
    library("Djangae", "py", &["gcloudc.db", "djangae.db"], &[".objects."]),
    library("gcloud-aio", "py", &["gcloud.aio.datastore", "gcloud.rest.datastore"], &["Query("]),
    library("anom", "py", &["from anom import", "import anom\n"], &[".query(", "Query("]),
    library(
        "Beam's Datastore source",
        "py",
        &["apache_beam.io.gcp.datastore"],
        &["ReadFromDatastore("],
    ),
    library(
        "Datastore's v1 messages",
        "go",
        &["googleapis/datastore/v1\"", "/datastorepb\""],
        &[".RunQueryRequest{"],
    ),
    library("Pebblebed", JAVASCRIPT, &["'pebblebed'", "\"pebblebed\""], &[".query("]),
    library(
        "ts-datastore-orm",
        JAVASCRIPT,
        &["'ts-datastore-orm'", "\"ts-datastore-orm\""],
        &[".query("],
    ),
    library(
        "Ruby",
        "rb",
        &[
            "google/cloud/datastore",
            "Cloud::Datastore",
            "Cloud.datastore",
            "ActiveModel::Datastore",
        ],
        &[".query", ".gql", "Query.new", "ActiveModel::Datastore"],
    ),
    library(
        "PHP",
        "php",
        &["Cloud\\Datastore", "GDS\\"],
        &["->query(", "->gqlQuery(", "->fetchAll(", "->fetchOne(", "->fetchPage("],
    ),
    library("C#", "cs", &["Google.Cloud.Datastore"], &["Query"]),
    library(
        "Dart",
        "dart",
        &["package:gcloud/db.dart", "package:gcloud/datastore.dart"],
        &[".query"],
    ),
    library("Elixir", "ex", &["Diplomat.", "GoogleApi.Datastore"], &["Query"]),
];

/// A file's name and its text.
#[derive(Clone, Copy)]
struct NamedText<'a> {
    name: &'a str,
    text: &'a str,
}

/// Whether a file that no grammar reads may show an unread library to be in use.
pub fn looks_into(path: &Path) -> bool {
    let is_parsed = super::Grammar::of_file(path).is_some();
    let is_code = UNREAD_LIBRARIES.iter().any(|library| library.may_be_used_in(path));
    (is_code && !is_parsed) || is_persistence_settings(path)
}

fn is_persistence_settings(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_listed(PERSISTENCE_SETTINGS, &name)
}

/// A blind spot for each file, other than a test, that makes queries which cannot be read.
pub fn blind_spots(listing: &FileListing) -> Vec<BlindSpot> {
    let unparsed: Vec<(String, String)> = listing
        .unparsed
        .par_iter()
        .filter_map(|path| Some((path.display().to_string(), read_source_text(path).ok()?)))
        .collect();

    let mut files: Vec<_> = unparsed.iter().map(|(name, text)| NamedText { name, text }).collect();
    for source in listing.sources.iter().filter(|source| !source.is_test) {
        files.push(NamedText { name: &source.name, text: &source.text });
    }
    UNREAD_LIBRARIES.par_iter().flat_map_iter(|library| library.blind_spots(&files)).collect()
}

impl UnreadLibrary {
    fn may_be_used_in(&self, path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        self.extensions.split(' ').any(|known| known == extension)
    }

    fn blind_spots(&self, all_files: &[NamedText<'_>]) -> Vec<BlindSpot> {
        let mut files = all_files.to_vec();
        files.retain(|file| self.may_be_used_in(Path::new(file.name)));
        let mut importers = files.clone();
        importers.retain(|file| file.lines_with(self.imports).next().is_some());
        if importers.is_empty() || self.serves_sql(&files, all_files) {
            return Vec::new();
        }

        // The words for a query are common ones, so they count first in the files that name the
        // library. If those have none, the queries are in files that get it from somewhere else.
        let mut querying = self.files_with_queries(&importers);
        if querying.is_empty() && self.is_passed_around() {
            querying = self.files_with_queries(&files);
        }
        querying.iter().filter_map(|file| self.blind_spot_in(file)).collect()
    }

    /// In a language without declared types, a file can use a client or a model and never name its
    /// library.
    fn is_passed_around(&self) -> bool {
        matches!(self.extensions, "py" | "rb" | "php" | JAVASCRIPT)
    }

    fn files_with_queries<'a>(&self, files: &[NamedText<'a>]) -> Vec<NamedText<'a>> {
        let mut files = files.to_vec();
        files.retain(|file| file.lines_with(self.queries).next().is_some());
        files
    }

    /// The settings decide if they name a database, and otherwise the code does.
    fn serves_sql(&self, code: &[NamedText<'_>], all_files: &[NamedText<'_>]) -> bool {
        let Some(signs) = self.signs_of_sql else { return false };
        let mut settings = all_files.to_vec();
        settings.retain(|file| is_persistence_settings(Path::new(file.name)));
        if settings
            .iter()
            .any(|file| file.text.contains("appengine") && !file.text.contains("jdbc"))
        {
            return false;
        }
        settings.iter().any(|file| file.text.contains("jdbc") || file.text.contains("hibernate"))
            || code.iter().any(|file| file.lines_with(signs).next().is_some())
    }

    /// The blind spot is at the file's first query that no comment silences.
    fn blind_spot_in(&self, file: &NamedText<'_>) -> Option<BlindSpot> {
        let mut lines = file.lines_with(self.queries).filter(|(_, code)| !is_import(code));
        let (line, _) = lines.find(|(line, _)| !file.is_ignored_at(*line))?;
        let cause = BlindCause::Library(self.name.to_owned());
        let reason = format!("dslens does not read {}", self.name);
        Some(BlindSpot { line, ..BlindSpot::of_file(file.name, cause, reason) })
    }
}

fn is_import(code: &str) -> bool {
    let first_word = code.split_whitespace().next().unwrap_or_default();
    is_listed("import using use", first_word)
}

impl<'a> NamedText<'a> {
    /// The lines of code that have one of the markers, each with its number.
    fn lines_with(&self, markers: &'a [&str]) -> impl Iterator<Item = (u32, &'a str)> {
        // Most files have none, and one search of the whole text is much the quicker way to tell.
        let text = if has_any(self.text, markers) { self.text } else { "" };
        let lines = (1..).zip(text.split_inclusive('\n'));
        lines.filter(|(_, code)| has_any(code, markers) && !comments::is_comment(code))
    }

    fn is_ignored_at(&self, line: u32) -> bool {
        let location = CallLocation { file: 0, line, column: 0, first_line: line };
        matches!(comments::directive_at(self.text, location), Some(Directive::Ignore))
    }
}

fn has_any(text: &str, markers: &[&str]) -> bool {
    markers.iter().any(|marker| text.contains(marker))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::config::Exclusions;

    /// The names of the blind spots in a folder with these files.
    fn found(files: &[(&str, &str)]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let mut listing = FileListing::default();
        listing.add(folder.path(), &Exclusions::default());
        let start = folder.path().display().to_string().len() + 1;
        blind_spots(&listing).iter().map(|spot| spot.name()[start..].to_owned()).collect()
    }

    const JPA: &str = "import javax.persistence.*;\nclass A { void f() { em.createQuery(q); } }";

    #[test]
    fn each_language_is_found_at_its_first_query() {
        for (name, text, library) in [
            (
                "A.java",
                "import javax.jdo.*;\nclass A { void f() { pm.newQuery(B.class); } }",
                "JDO",
            ),
            ("A.java", JPA, "JPA"),
            (
                "a.kt",
                "import com.google.cloud.datastore.Query\nQuery.newKeyQueryBuilder()",
                "Kotlin",
            ),
            ("a.rb", "require \"google/cloud/datastore\"\nstore.query(\"Task\")", "Ruby"),
            ("a.php", "use Google\\Cloud\\Datastore\\DatastoreClient;\n$d->query();", "PHP"),
            ("A.cs", "using Google.Cloud.Datastore.V1;\nvar q = new Query(\"Task\");", "C#"),
        ] {
            assert_eq!(found(&[(name, text)]), [format!("{name}:2 ({library})")]);
        }
    }

    #[test]
    fn a_client_may_be_made_in_one_file_and_queried_in_another() {
        let client = ("db.rb", "STORE = Google::Cloud::Datastore.new");
        assert_eq!(found(&[client, ("task.rb", "STORE.query 'Task'")]), ["task.rb:1 (Ruby)"]);
    }

    #[test]
    fn what_sends_datastore_no_query_is_no_blind_spot() {
        let none: [&str; 0] = [];
        for file in [
            ("a.rb", "DB.query('SELECT 1')"),
            ("a.rb", "# require 'google/cloud/datastore'\nDB.query('SELECT 1')"),
            ("a.rb", "require 'google/cloud/datastore'\nstore.find(key)"),
            ("a.rb", "require 'google/cloud/datastore'\nDB.query(sql) # dslens: ignore"),
            ("tests/A.java", JPA),
        ] {
            assert_eq!(found(&[file]), none, "{file:?}");
        }
    }

    #[test]
    fn jpa_counts_unless_it_is_connected_to_a_sql_database() {
        let code = ("A.java", JPA);
        let hibernate = ("B.java", "import org.hibernate.Session;");
        let for_sql = ("persistence.xml", "<property name='javax.persistence.jdbc.url'/>");
        let for_datastore =
            ("persistence.xml", "<property name='ConnectionURL' value='appengine'/>");
        assert!(found(&[code, hibernate]).is_empty());
        assert!(found(&[code, for_sql]).is_empty());
        assert_eq!(found(&[code, hibernate, for_datastore]), ["A.java:2 (JPA)"]);
    }
}
