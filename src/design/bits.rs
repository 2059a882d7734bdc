//! A set of a sample's entities, by their places.

#[derive(Clone)]
pub struct Bits(Vec<u64>);

impl Bits {
    pub fn none_of(len: usize) -> Self {
        Self(vec![0; len.div_ceil(64)])
    }

    pub fn of(len: usize, places: impl IntoIterator<Item = usize>) -> Self {
        let mut bits = Self::none_of(len);
        places.into_iter().for_each(|at| bits.insert(at));
        bits
    }

    pub fn insert(&mut self, at: usize) {
        self.0[at / 64] |= 1 << (at % 64);
    }

    pub fn keep_those_in(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, theirs)| *own &= theirs);
    }

    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, theirs)| *own |= theirs);
    }

    pub fn count(&self) -> usize {
        ones(&self.0)
    }

    /// Up to and including `last`.
    pub fn count_through(&self, last: usize) -> usize {
        ones(&self.0[..last / 64]) + (self.0[last / 64] << (63 - last % 64)).count_ones() as usize
    }

    /// Rising.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(number, word)| {
            let without_lowest = |word: &u64| Some(word & word.wrapping_sub(1));
            let words =
                std::iter::successors(Some(*word), without_lowest).take_while(|word| *word != 0);
            words.map(move |word| number * 64 + word.trailing_zeros() as usize)
        })
    }
}

fn ones(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}
