//! The mark that generated data carries, so that nothing can take it for the user's own.

/// Says that a kind's entities are made up, and from which assumptions.
#[derive(Clone, Debug, PartialEq)]
pub struct StandIn {
    pub kind: String,
    /// How many entities the kind is taken to have. Figures are given for this size.
    pub entities: u64,
    /// Whether the user stated that size. If not, it is the default.
    pub is_size_stated: bool,
    /// How many entities were generated, which is fewer for a large kind.
    pub generated: u64,
    /// Each condition whose share the user stated, with that share.
    pub shares: Vec<(String, f64)>,
}

impl StandIn {
    /// How many real entities each generated one stands for.
    pub fn scale(&self) -> f64 {
        self.entities as f64 / self.generated as f64
    }
}
