//! Between the projects and databases that requests name, and the workspace's.
//!
//! The application's project stands for the home's, whatever project the data came from.

use std::sync::Arc;

use super::status::{Result, invalid, require};
use crate::model::{Database, Entity, Field, Id, Key, Partition};
use crate::query::Query;
use crate::wire::pb;

pub struct Places {
    /// The one that the request is made to.
    pub asked: Arc<Database>,
    /// The home as the application calls it, and as the workspace does.
    pub homes: [Arc<Database>; 2],
}

impl Places {
    fn take_in(&self, partition: &mut Partition) {
        let mut named = match partition.database.take() {
            Some(named) if !named.project.is_empty() => named,
            Some(named) => {
                Arc::new(Database { project: self.asked.project.clone(), name: named.name.clone() })
            }
            None => self.asked.clone(),
        };
        let [alias, home] = &self.homes;
        if named.project == alias.project && alias != home {
            Arc::make_mut(&mut named).project.clone_from(&home.project);
        }
        partition.database = Some(named).filter(|named| named != home);
    }

    fn give_out(&self, key: &mut Key) {
        let [alias, home] = &self.homes;
        let named = key.partition.database.get_or_insert_with(|| home.clone());
        if named.project == home.project && self.asked.project != home.project {
            Arc::make_mut(named).project.clone_from(&alias.project);
        }
    }

    /// For what must be in the request's own database. Some clients name it only in the request.
    pub fn own(&self, partition: &Partition) -> Result<Partition> {
        let [project, database, namespace] = partition.names();
        require(
            project.is_empty() || project == self.asked.project,
            "mismatched projects within request",
        )?;
        require(
            database.is_empty() || database == self.asked.name,
            "mismatched databases within request",
        )?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if namespace.len() > 100 || !namespace.chars().all(is_plain) {
            return Err(invalid(format!(
                "the namespace {namespace:?} must match [0-9A-Za-z._-]{{0,100}}"
            )));
        }
        let mut own = Partition::of_namespace(namespace);
        self.take_in(&mut own);
        Ok(own)
    }

    /// It may be incomplete.
    pub fn key_in(&self, key: Key) -> Result<Key> {
        require(
            key.path.iter().all(|it| it.id != Id::Int(0)),
            "Key path id is invalid. Must not be zero.",
        )?;
        key.check_but_for_its_id().map_err(|fault| invalid(format!("{key}: {fault}")))?;
        Ok(Key { partition: self.own(&key.partition)?, path: key.path })
    }

    pub fn complete_key_in(&self, key: pb::Key) -> Result<Key> {
        let key = self.key_in(key.into())?;
        if key.is_incomplete() {
            return Err(invalid(format!(
                "Key path element must not be incomplete: [{}: ]",
                key.kind()
            )));
        }
        Ok(key)
    }

    pub fn entity_in(&self, entity: pb::Entity) -> Result<Entity> {
        let mut entity = Entity::try_from(entity)?;
        let key = self.key_in(entity.key.clone())?;
        entity.each_key_mut(&mut |key| self.take_in(&mut key.partition));
        Ok(Entity { key, ..entity })
    }

    pub fn value_in(&self, value: pb::Value) -> Result<Field> {
        let mut field = Field::try_from(value)?;
        field.value.each_key_mut(&mut |key| self.take_in(&mut key.partition));
        Ok(field)
    }

    pub fn query_in(&self, query: &mut Query) -> Result<()> {
        query.partition = self.own(&query.partition)?;
        for test in query.filter.tests_mut() {
            test.op.each_key_mut(&|key| self.take_in(&mut key.partition));
        }
        Ok(())
    }

    pub fn query_out(&self, query: &Query) -> Query {
        let mut query = query.clone();
        for test in query.filter.tests_mut() {
            test.op.each_key_mut(&|key| self.give_out(key));
        }
        query
    }

    pub fn key_out(&self, mut key: Key) -> pb::Key {
        self.give_out(&mut key);
        key.into()
    }

    pub fn entity_out(&self, mut entity: Entity) -> pb::Entity {
        entity.each_key_mut(&mut |key| self.give_out(key));
        entity.into()
    }
}
