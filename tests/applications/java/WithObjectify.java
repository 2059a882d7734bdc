import static com.googlecode.objectify.ObjectifyService.ofy;

import com.googlecode.objectify.cmd.Query;

class WithObjectify {
  List<Car> search(String make, Integer since) {
    Query<Car> query = ofy().load().type(Car.class).filter(Car.MAKE, make);
    if (since != null) {
      query = query.filter("year >=", since).order("-year");
    }
    return query.list();
  }

  int red() {
    return ofy().load().type(Car.class).filter("colour", "red").count();
  }

  Car byId(long id) {
    return ofy().load().type(Car.class).id(id).now();
  }
}
