routes: &self [*self]
