//! Where the access token comes from, and that it goes nowhere else.

use crate::mock::{Mock, Scripted, error, last};

const PULL_BOOKS: &[&str] = &["pull", "--db", "w.db", "--kind", "Book"];
const SECRET: &str = "ya29.s3cr3t";

#[test]
fn the_token_is_sent_but_never_shown_or_stored() {
    let quoting = error(401, "UNAUTHENTICATED", &format!("bad header Bearer {SECRET}"));
    let mock = Mock::new(vec![last(&[1]), quoting]);
    for (code, words) in [(0, "1 entity"), (2, "did not accept the access token")] {
        let outcome = mock.run(PULL_BOOKS, &[("DSLENS_ACCESS_TOKEN", SECRET)]);
        outcome.expect(code, words);
        assert!(!(outcome.stdout + &outcome.stderr).contains(SECRET));
    }

    let header = format!("authorization: bearer {SECRET}\r");
    assert!(mock.requests().iter().all(|request| request.head.contains(&header)));
    let workspace = std::fs::read(mock.folder.path().join("w.db")).unwrap();
    assert!(!workspace.windows(SECRET.len()).any(|bytes| bytes == SECRET.as_bytes()));
}

#[test]
fn the_token_follows_no_redirect_and_no_proxy() {
    let other = Mock::new(vec![last(&[1])]);
    let url = format!("http://{}/", other.address);
    let mock = Mock::new(vec![Scripted::Raw(format!(
        "HTTP/1.1 302 Found\r\nlocation: {url}\r\ncontent-length: 0\r\n\r\n"
    ))]);
    let environment = [("DSLENS_ACCESS_TOKEN", SECRET), ("ALL_PROXY", &url), ("HTTP_PROXY", &url)];
    mock.run(PULL_BOOKS, &environment).expect(2, "HTTP 302");
    assert!(other.requests().is_empty());
}

#[cfg(unix)]
#[test]
fn a_token_command_runs_without_a_shell_and_again_when_its_token_expires() {
    let mock = Mock::new(vec![last(&[1]), error(401, "UNAUTHENTICATED", "expired"), last(&[2])]);
    mock.pull(&["--kind", "Book", "--token-command", "/bin/echo '$HOME;x'"]).expect(0, "");
    // Each run prints its own process id.
    mock.pull(&["--kind", "Book", "--token-command", "/bin/sh -c 'echo t$$'"]).expect(0, "");

    let mut tokens = Vec::new();
    for request in mock.queries() {
        let (_, after_scheme) = request.head.split_once("bearer ").unwrap();
        tokens.push(after_scheme.lines().next().unwrap().to_owned());
    }
    assert!(tokens[0] == "$home;x" && tokens[1] != tokens[2], "{tokens:?}");

    let failing = format!("/bin/sh -c 'echo {SECRET}; echo {SECRET} >&2; exit 3'");
    let outcome = mock.pull(&["--kind", "Book", "--token-command", &failing]);
    assert!(!outcome.expect(2, "/bin/sh failed").stderr.contains(SECRET));
}
