//! Work that is tried in groups, where one item can fail its whole group.

/// The groups that are still to be tried, in the order of their items. None is empty.
///
/// Halving each group that fails ends with the item at fault alone.
pub struct Groups<T> {
    /// The next is last.
    waiting: Vec<Vec<T>>,
}

impl<T> Groups<T> {
    /// Begins with all of `items` as one group.
    pub fn new(items: Vec<T>) -> Self {
        Self {
            waiting: vec![items],
        }
    }

    /// Makes the two halves of a group that failed the next to be tried. It has several items.
    pub fn halve(&mut self, mut group: Vec<T>) {
        let second_half = group.split_off(group.len() / 2);
        self.waiting.extend([second_half, group]);
    }
}

impl<T> Iterator for Groups<T> {
    type Item = Vec<T>;

    fn next(&mut self) -> Option<Vec<T>> {
        self.waiting.retain(|group| !group.is_empty());
        self.waiting.pop()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_leaves_the_item_at_fault_alone_and_keeps_the_order() {
        let mut groups = Groups::new((0..7).collect());
        let mut settled = Vec::new();
        while let Some(group) = groups.next() {
            if group.len() > 1 && group.contains(&4) {
                groups.halve(group);
            } else {
                settled.push(group);
            }
        }
        assert_eq!(settled, [vec![0, 1, 2], vec![3], vec![4], vec![5, 6]]);
        assert_eq!(Groups::<u8>::new(Vec::new()).next(), None);
    }
}
