//! Which files are read, which are tests, and which are skipped.

use super::{TestApplication, check};

#[test]
fn a_site_in_a_test_is_left_out() {
    check(
        "
        --- app.py
        client.query(kind='Live').fetch()
        --- app_test.py
        client.query(kind='ByName').fetch()
        --- tests/data.py
        client.query(kind='ByFolder').fetch()
        ",
        "
        SELECT * FROM Live

        left out: SELECT * FROM ByName

        left out: SELECT * FROM ByFolder
        ",
    );
}

#[test]
fn ignored_hidden_and_installed_files_are_passed_over() {
    check(
        "
        --- .gitignore
        build/
        --- .cache/app.py
        client.query(kind='Hidden').fetch()
        --- app.py
        client.query(kind='Live').fetch()
        --- build/app.py
        client.query(kind='Ignored').fetch()
        --- vendor/app.py
        client.query(kind='Installed').fetch()
        ",
        "SELECT * FROM Live",
    );
}

#[test]
fn a_syntax_error_costs_only_its_own_function() {
    check(
        "
        --- app.py
        def whole(client):
            client.query(kind='Whole').fetch()
        def broken(client):
            client.query(kind='Broken').fetch()
            total = = 1
        ",
        "
        SELECT * FROM Whole

        SELECT * FROM Broken
        unresolved: its function has a syntax error

        skipped app.py: line 5 does not parse, so only the rest is read
        ",
    );
}

#[test]
fn a_language_that_starts_no_query_is_not_parsed() {
    check(
        "
        --- app.py
        client.query(kind='Live').fetch()
        --- page.js
        function broken( {
        ",
        "SELECT * FROM Live",
    );
}

#[test]
fn a_file_that_is_not_text_is_named() {
    check("--- app.py\nquery(\0)", "skipped app.py: it is not text");
}

#[test]
fn a_skipped_part_is_a_blind_spot_only_if_it_may_start_a_query() {
    let application = TestApplication::new(
        "
        --- with.py
        def broken(client):
            total = = client.query(kind='Task')
        --- without.py
        def broken():
            total = = 1
        ",
    );
    let skipped = application.scan().skipped;
    let may_have_queries: Vec<_> = skipped.iter().map(|file| file.may_have_queries).collect();
    assert_eq!(may_have_queries, [true, false]);
}

#[test]
fn index_and_query_files_are_known_by_their_text_too() {
    let application = TestApplication::new(
        "
        --- chart/index.yaml
        entries: {}
        --- firestore.indexes.json
        {}
        --- index.yaml
        indexes: []
        --- reports.gql
        SELECT * FROM Task
        --- schema.gql
        type Task { id: ID }
        --- tests/index.yaml
        indexes: []
        ",
    );
    let scan = application.scan();
    let index_files: Vec<_> = scan.index_files.iter().map(|it| application.name_of(it)).collect();
    let query_files: Vec<_> = scan.query_files.iter().map(|it| application.name_of(it)).collect();
    assert_eq!(index_files, ["index.yaml"]);
    assert_eq!(query_files, ["reports.gql"]);
}

#[test]
fn each_language_has_its_own_names_for_tests() {
    check(
        r#"
        --- app.py
        import test_results
        --- test_results.py
        client.query(kind='Imported').fetch()
        --- test_run.go
        package app
        import "cloud.google.com/go/datastore"
        func find() { datastore.NewQuery("Compiled").Run(ctx) }
        --- test_run.py
        client.query(kind='NotImported').fetch()
        "#,
        "
        SELECT * FROM Imported

        SELECT * FROM Compiled

        left out: SELECT * FROM NotImported
        ",
    );
}
