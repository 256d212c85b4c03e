//! The results of a pass.

/// One value for each item of a pass, in Z order. It borrows nothing.
///
/// Write the values into a world with [`apply`](Self::apply).
#[derive(Clone, Debug)]
#[must_use = "read the values, or `apply` them; `for_each` runs a pass with none"]
pub struct PerItem<K, R> {
    pub(crate) values: Vec<(K, R)>,
    /// Whether each id is known to have one value.
    pub(crate) distinct_ids: bool,
}

impl<K: Copy, R> PerItem<K, R> {
    pub(super) fn new(values: Vec<(K, R)>, distinct_ids: bool) -> Self {
        Self {
            values,
            distinct_ids,
        }
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Each item's id and value, in Z order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (K, &R)> + Clone {
        self.values.iter().map(|(id, value)| (*id, value))
    }
}

impl<K, R> IntoIterator for PerItem<K, R> {
    type Item = (K, R);
    type IntoIter = std::vec::IntoIter<(K, R)>;

    fn into_iter(self) -> Self::IntoIter {
        self.values.into_iter()
    }
}
