import com.google.appengine.api.datastore.Query;
import com.google.appengine.api.datastore.Query.*;

class WithAppEngine {
  void tall(DatastoreService service, String name) {
    List<Filter> filters = new ArrayList<>();
    filters.add(new FilterPredicate("height", FilterOperator.GREATER_THAN, 180));
    if (name != null) {
      filters.add(FilterOperator.EQUAL.of("name", name));
    }
    Query query = new Query("Person").setFilter(CompositeFilterOperator.and(filters));
    service.prepare(query.addSort("height", SortDirection.DESCENDING));
  }
}
