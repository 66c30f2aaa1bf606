//! The index leads from a key to all its uploads.
//!
//! A reader may be unable to list a remote cache, and a writer may be unable to read it. So no file
//! is ever read, changed and written back. Instead, for each run of bits that an upload's id starts
//! with, from none to [`DEPTH`], the upload writes its id into a small file, the *pointer* for those
//! bits. If two uploads write one pointer, either may win. The other is still found through its
//! pointer at the first bit in which the two ids differ.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

/// Two uploads of one key hide each other only if this many of their leading bits are equal.
const DEPTH: usize = 24;

/// A search ends after this many uploads, so that no remote can keep it going for ever.
const MOST_UPLOADS: usize = 256;

/// How many pointers are asked for at the same time.
const AT_ONCE: usize = 8;

/// Names one archive of a key, together with its signer. It is 128 bits of a hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UploadId(u128);

impl UploadId {
    /// The id that `hex` starts with.
    pub(super) fn parse(hex: &str) -> Option<Self> {
        u128::from_str_radix(hex.get(..32)?, 16).ok().map(Self)
    }

    /// The first `count` bits, as digits.
    fn bits(self, count: usize) -> String {
        format!("{:0128b}", self.0)[..count].to_owned()
    }

    /// Whether this upload writes the pointer for `bits`.
    pub(super) fn starts_with(self, bits: &str) -> bool {
        self.bits(bits.len()) == bits
    }

    /// The bits of each of its pointers, in the order in which to write them. The one without any
    /// comes last, so that a reader who sees it finds the others too. While several pushes run, a
    /// reader may miss an upload for a moment, but not once they have ended.
    #[cfg(any(test, feature = "internal"))]
    pub(super) fn pointers(self) -> Vec<String> {
        let mut pointers = Vec::new();
        for count in (0..=DEPTH).rev() {
            pointers.push(self.bits(count));
        }
        pointers
    }
}

impl fmt::Display for UploadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Reads the pointer for some bits. The result is an id that starts with them, or `None`.
pub(super) type ReadPointer<'a> = &'a (dyn Fn(&str) -> Option<UploadId> + Sync);

/// A walk through one key's pointers. The latest upload comes first, and takes one request.
pub(crate) struct IndexWalk {
    /// The bits of the pointers that are still to be read.
    unread: VecDeque<String>,
    found: Vec<UploadId>,
    /// How many of `found` have been handed out.
    taken: usize,
    /// How long it has waited for the remote.
    pub(super) waited: Duration,
}

impl IndexWalk {
    pub(crate) fn new() -> Self {
        Self {
            unread: VecDeque::from([String::new()]),
            found: Vec::new(),
            taken: 0,
            waited: Duration::ZERO,
        }
    }

    pub(super) fn next(&mut self, read: ReadPointer<'_>) -> Option<UploadId> {
        if self.taken == MOST_UPLOADS {
            return None;
        }
        while self.taken == self.found.len() {
            if self.unread.is_empty() {
                return None;
            }
            self.read_more(read);
        }
        self.taken += 1;
        Some(self.found[self.taken - 1])
    }

    fn read_more(&mut self, read: ReadPointer<'_>) {
        let count = self.unread.len().min(AT_ONCE);
        let batch = Vec::from_iter(self.unread.drain(..count));
        let mut answers = vec![None; count];
        std::thread::scope(|scope| {
            for (bits, answer) in batch.iter().zip(&mut answers) {
                scope.spawn(move || *answer = read(bits));
            }
        });
        for (bits, answer) in batch.iter().zip(answers) {
            let Some(id) = answer else { continue };
            self.found.push(id);
            // Any other upload with these bits parts from this one at one of the later bits.
            for count in bits.len() + 1..=DEPTH {
                let other = UploadId(id.0 ^ (1 << (128 - count)));
                self.unread.push_back(other.bits(count));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::{BTreeMap, BTreeSet};

    #[test]
    fn every_upload_is_found_in_whatever_order_the_writes_arrive() {
        let mut rng = testkit::Rng(1);
        for _ in 0..40 {
            // Ids that share most of their bits are the hard case.
            let spread = rng.pick(&[4, 1 << 10, 1 << DEPTH]);
            let mut ids = BTreeSet::new();
            for _ in 0..=rng.below(16) {
                let hex = format!("{:06x}{:026x}\n", rng.below(spread), 7);
                ids.insert(UploadId::parse(&hex).unwrap());
            }
            let mut writes = Vec::new();
            for id in &ids {
                writes.extend(id.pointers().into_iter().map(|bits| (bits, *id)));
            }
            let mut remote = BTreeMap::new();
            while !writes.is_empty() {
                let (bits, id) = writes.swap_remove(rng.below(writes.len()));
                remote.insert(bits, id);
            }
            let mut walk = IndexWalk::new();
            let mut found = Vec::new();
            while let Some(id) = walk.next(&|bits| remote.get(bits).copied()) {
                found.push(id);
            }
            assert_eq!(found[0], remote[""]);
            found.sort();
            assert_eq!(found, Vec::from_iter(ids));
        }
        for text in ["", "<html>", &"é".repeat(20), &"g".repeat(32)] {
            assert_eq!(UploadId::parse(text), None);
        }
    }
}
