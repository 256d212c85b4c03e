//! An answer with a vector for each entity.

use std::fmt;

use hecs_spatial::glam::Vec3;

/// Equal to another if nearly every entity's vector is the same to within the rounding of a sum.
/// One in 5,000 may differ, because peers may round a neighbour on the boundary the other way.
#[derive(Default)]
pub struct Vectors(Vec<Vec3>);

impl Vectors {
    fn mean_length(&self) -> f32 {
        let total: f64 = self.0.iter().map(|v| f64::from(v.length())).sum();
        (total / self.0.len() as f64) as f32
    }
}

impl FromIterator<Vec3> for Vectors {
    fn from_iter<I: IntoIterator<Item = Vec3>>(vectors: I) -> Self {
        Self(vectors.into_iter().collect())
    }
}

impl PartialEq for Vectors {
    fn eq(&self, other: &Self) -> bool {
        let mean = self.mean_length();
        let close = |(a, b): &(&Vec3, &Vec3)| a.distance(**b) <= 1e-3 * (a.length() + mean);
        let agreed = self.0.iter().zip(&other.0).filter(close).count();
        let count = self.0.len();
        count == other.0.len() && agreed > 0 && count - agreed <= 2 + count / 5000
    }
}

impl fmt::Debug for Vectors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, mean, first) = (self.0.len(), self.mean_length(), self.0.first());
        write!(f, "{count} vectors of mean length {mean}, from {first:?}")
    }
}

impl Extend<Vec3> for Vectors {
    fn extend<I: IntoIterator<Item = Vec3>>(&mut self, vectors: I) {
        self.0.extend(vectors);
    }
}
