//! What a process keeps in memory for one hub, by type.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Clone, Default)]
pub(crate) struct Kept(Arc<Mutex<Vec<Arc<dyn Any + Send + Sync>>>>);

impl Kept {
    pub fn get<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = all.iter().find_map(|one| one.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let new = Arc::<T>::default();
            all.push(new.clone());
            new
        })
    }
}
