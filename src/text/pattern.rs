//! This module matches names against a pattern, and finds the name that a misspelling was meant as.

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub(crate) fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let Some(rest) = text.strip_prefix(head) else {
        return false;
    };
    for (start, _) in rest.char_indices() {
        if wildcard(tail, &rest[start..]) {
            return true;
        }
    }
    wildcard(tail, "")
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn nearest<'a>(word: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let mut nearest = None;
    let mut least_distance = usize::MAX;
    for &candidate in candidates {
        let distance = edit_distance(word, candidate);
        if distance < least_distance {
            nearest = Some(candidate);
            least_distance = distance;
        }
    }
    nearest
}

/// The Levenshtein distance: the fewest bytes to insert, delete or replace to turn `a` into `b`.
fn edit_distance(a: &str, b: &str) -> usize {
    // `row[j]` is the distance from what has been seen of `a` to the first `j` bytes of `b`.
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for a_byte in a.bytes() {
        let above = row.clone();
        row[0] += 1;
        for (j, b_byte) in b.bytes().enumerate() {
            let replace = above[j] + usize::from(a_byte != b_byte);
            let delete = above[j + 1] + 1;
            let insert = row[j] + 1;
            row[j + 1] = replace.min(delete).min(insert);
        }
    }
    row[b.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_and_near_misses() {
        assert!(wildcard("lib*-rdmav*.a", "librxe-rdmav34.a"));
        assert!(!wildcard("*.a", "x.ab"));
        assert_eq!(
            nearest("lmsensor", &["io", "lmsensors", "sensors_ppc"]),
            Some("lmsensors")
        );
    }
}
