import com.google.cloud.datastore.*;
import com.google.cloud.datastore.StructuredQuery.*;

class WithCloud {
  QueryResults<Entity> open(Datastore datastore, Key list, boolean isNewestFirst) {
    EntityQuery.Builder builder = Query.newEntityQueryBuilder().setKind("Task");
    builder.setFilter(CompositeFilter.and(PropertyFilter.hasAncestor(list), PropertyFilter.eq("done", false)));
    builder.setOrderBy(isNewestFirst ? OrderBy.desc("created") : OrderBy.asc("due"));
    return datastore.run(builder.build());
  }

  void gql(Datastore datastore) {
    datastore.run(Query.newGqlQueryBuilder(Query.ResultType.KEY, "SELECT __key__ FROM Task WHERE due < @now").build());
  }
}
