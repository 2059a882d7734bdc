//! Source made to be hard. Each is read or named, and none is passed over in silence.

const START: &str =
    "from google.cloud import ndb\nclass A(ndb.Model): pass\ndef f(v):\n  q = A.query()\n";

fn scanned(body: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.py"), format!("{START}{body}\n  q.fetch()\n")).unwrap();
    let output = super::dslens(folder.path(), &["scan".to_owned()]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

#[test]
fn files_past_a_limit_are_named() {
    let nested = format!("  x = {}1{}", "(\n".repeat(5000), ")\n".repeat(5000));
    assert!(scanned(&nested).contains("skipped a.py: it is nested past the limit"));
    assert!(scanned(&"  x = 1\n".repeat(300_000)).contains("over the limit of 2 MiB"));
    assert!(scanned(&"  x = 1;".repeat(2000)).contains("it is minified"));
}

#[test]
fn too_many_shapes_keep_each_filter_alone() {
    let output = scanned(&lines(40, |at| format!("  if v.p{at}: q = q.filter(A.p{at} == 1)")));
    assert!(output.contains("more shapes than the limit of 256"), "{output}");
    assert!((0..40).all(|at| output.contains(&format!("p{at} = 1"))));
}

#[test]
fn values_that_double_are_cut_off() {
    for (first, again, last) in [
        ("s = 'a'", "s = s + s", "q = q.order(s)"),
        ("s = [A.x == 1]", "s = s + s", "q = q.filter(*s)"),
        ("s = A.x == 1", "s = ndb.AND(s, s)", "q = q.filter(s)"),
    ] {
        let output =
            scanned(&format!("  {first}\n{}  {last}", lines(200, |_| format!("  {again}"))));
        assert!(output.contains("1 query site in 1 file, 1 unresolved"), "{again}: {output:.300}");
    }
}

#[test]
fn calls_that_fan_out_or_go_round_end() {
    let helpers = lines(60, |at| format!("  def h{at}(q): return h{0}(h{0}(q))", (at + 1) % 60));
    assert!(
        scanned(&format!("{helpers}  q = h0(q)")).contains("1 query site in 1 file, 1 unresolved")
    );
}
