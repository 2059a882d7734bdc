//! The seeded books. A smaller set is the start of a larger one.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use jiff::Timestamp;

use crate::binary::{self, Cost};

const SEED: u64 = 2009;
const WORDS: usize = 5000;
const CATEGORIES: usize = 40;
const STATUSES: [(&str, u32); 3] = [("published", 70), ("draft", 20), ("unpublished", 10)];
const LANGUAGES: [(&str, u32); 5] = [("en", 55), ("ja", 20), ("de", 10), ("fr", 10), ("es", 5)];
/// Roughly as often as in English, so that some bigrams are far commoner than others.
const CONSONANTS: &[u8] = b"ttttnnnnssshhhrrrddllcmwfgypbvk";
const VOWELS: &[u8] = b"eeeeaaaooiiu";

pub struct Book {
    pub title: String,
    /// In cents.
    pub price: i64,
    pub category: String,
    pub status: &'static str,
    pub language: &'static str,
    pub rating: i64,
    pub published: Timestamp,
}

impl Book {
    pub const HEADER: &str = "title,price,category,status,language,rating,published";

    pub fn csv(&self) -> String {
        let Self { title, price, category, status, language, rating, published } = self;
        format!("{title},{price},{category},{status},{language},{rating},{published}")
    }
}

pub fn vocabulary() -> Vec<String> {
    let mut rng = Rng::with_seed(SEED);
    let mut word = || {
        let (len, start) = (rng.usize(4..=9), rng.usize(..2));
        let letters = (start..start + len).map(|at| if at % 2 == 0 { CONSONANTS } else { VOWELS });
        letters.map(|letters| char::from(letters[rng.usize(..letters.len())])).collect()
    };
    (0..WORDS).map(|_| word()).collect()
}

fn by_share(rng: &mut Rng, percentages: &[(&'static str, u32)]) -> &'static str {
    let (roll, mut sum) = (rng.u32(..100), 0);
    let reached = percentages.iter().find(|(_, share)| {
        sum += share;
        roll < sum
    });
    reached.unwrap().0
}

pub fn books(count: u64) -> impl Iterator<Item = Book> {
    let (words, mut rng) = (vocabulary(), Rng::with_seed(SEED + 1));
    (0..count).map(move |_| Book {
        title: [(); 3].map(|()| &*words[rng.usize(..WORDS)]).join(" "),
        price: rng.i64(100..10_000),
        // Cubing gives the first category 29% of the books, the third 5% and the last under 1%.
        category: format!("category{:02}", (rng.f64().powi(3) * CATEGORIES as f64) as usize),
        status: by_share(&mut rng, &STATUSES),
        language: by_share(&mut rng, &LANGUAGES),
        rating: rng.i64(1..=5),
        published: Timestamp::from_second(rng.i64(0..1_700_000_000)).unwrap(),
    })
}

/// A folder with a CSV file of books and, once that is imported, their workspace.
pub struct Shelf {
    pub folder: PathBuf,
    pub count: u64,
}

impl Shelf {
    pub const CSV: &str = "Book.csv";
    pub const DB: &str = "books.redb";

    pub fn write(parent: &Path, count: u64) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap().keep();
        let mut out = BufWriter::new(File::create(folder.join(Self::CSV)).unwrap());
        writeln!(out, "{}", Book::HEADER).unwrap();
        books(count).for_each(|book| writeln!(out, "{}", book.csv()).unwrap());
        // Otherwise the first contender would wait for this file to reach the disk.
        out.into_inner().unwrap().sync_all().unwrap();
        Self { folder, count }
    }

    pub fn workspace(&self) -> PathBuf {
        self.folder.join(Self::DB)
    }

    pub fn run(&self, command: &str, args: &[&str]) -> Cost {
        binary::run(&self.folder, &[&[command, "--db", Self::DB], args].concat())
    }

    pub fn output(&self, command: &str) -> Vec<u8> {
        let mut dslens = std::process::Command::new(binary::DSLENS);
        dslens.current_dir(&self.folder).args([command, "--db", Self::DB]).output().unwrap().stdout
    }

    pub fn import(&self) -> Cost {
        self.run("import", &[Self::CSV])
    }

    /// Makes n-grams of the title the only recipe.
    pub fn derive_grams(&self, n: usize) -> Cost {
        let recipe = format!(
            "version = 1\n[[recipe]]\nkind = 'Book'\nname = 'grams{n}'\ntype = 'ngrams'\nsource = 'title'\nn = {n}\n"
        );
        std::fs::write(self.folder.join("recipes.toml"), recipe).unwrap();
        self.run("recipes", &["--apply", "recipes.toml"])
    }

    pub fn build_composite(&self) {
        let index = "indexes:\n- kind: Book\n  properties:\n  - name: category\n  - name: published\n    direction: desc\n";
        std::fs::write(self.folder.join("index.yaml"), index).unwrap();
        self.run("indexes", &["index.yaml", "--build"]);
    }
}
