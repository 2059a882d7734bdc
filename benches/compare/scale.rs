//! Peak memory, and how it and time grow with ten times the books.

use std::path::Path;

use crate::binary::Cost;
use crate::books::Shelf;
use crate::table::Figure::{Bytes, Time};
use crate::table::Table;

const MEMORY_LIMIT: u64 = 400_000_000;

fn costs(folder: &Path, count: u64) -> [(&'static str, Cost); 4] {
    let shelf = Shelf::write(folder, count);
    let costs = [
        ("import", shelf.import()),
        ("export", shelf.run("export", &[])),
        ("a full count", shelf.run("query", &["SELECT COUNT(*) FROM Book"])),
        ("derive", shelf.derive_grams(2)),
    ];
    std::fs::remove_dir_all(shelf.folder).unwrap();
    costs
}

pub fn compare(table: &mut Table, folder: &Path, count: u64, large: bool) {
    let base = costs(folder, count);
    for (name, cost) in &base {
        let work = format!("Peak memory of {name}");
        match cost.peak_bytes {
            Some(peak) => table.row(&work, Bytes(peak), ("limit", Bytes(MEMORY_LIMIT)), 1.0),
            None => table.skip(&work, "this system has no /proc"),
        }
    }
    if !large {
        return table.skip("Memory and time at 10 × the books", "pass `-- --large`");
    }
    for ((name, base), (_, cost)) in base.iter().zip(costs(folder, 10 * count)) {
        if let Some((peak, base)) = cost.peak_bytes.zip(base.peak_bytes) {
            table.row(
                &format!("Peak memory of {name} at 10 ×"),
                Bytes(peak),
                ("at 1 ×", Bytes(base)),
                1.5,
            );
        }
        table.row(
            &format!("Time of {name} at 10 ×"),
            Time(cost.time),
            ("at 1 ×", Time(base.time)),
            12.0,
        );
    }
}
