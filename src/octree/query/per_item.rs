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
    pub fn iter(&self) -> PerItemIter<'_, K, R> {
        PerItemIter(self.values.iter())
    }
}

impl<'a, K: Copy, R> IntoIterator for &'a PerItem<K, R> {
    type Item = (K, &'a R);
    type IntoIter = PerItemIter<'a, K, R>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<K, R> IntoIterator for PerItem<K, R> {
    type Item = (K, R);
    type IntoIter = std::vec::IntoIter<(K, R)>;

    fn into_iter(self) -> Self::IntoIter {
        self.values.into_iter()
    }
}

/// The iterator of [`PerItem::iter`].
#[derive(Debug)]
pub struct PerItemIter<'a, K, R>(std::slice::Iter<'a, (K, R)>);

impl<'a, K: Copy, R> Iterator for PerItemIter<'a, K, R> {
    type Item = (K, &'a R);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(id, value)| (*id, value))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<K: Copy, R> ExactSizeIterator for PerItemIter<'_, K, R> {}

impl<K: Copy, R> std::iter::FusedIterator for PerItemIter<'_, K, R> {}

impl<K, R> Clone for PerItemIter<'_, K, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
