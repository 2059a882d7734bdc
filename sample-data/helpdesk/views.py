"""The pages of a small help desk."""

from google.cloud import ndb

from models import Reply, Ticket


def team_queue(team: str) -> list[Ticket]:
    return Ticket.query(Ticket.team == team).order(-Ticket.created).fetch(50)


def my_tickets(agent: str) -> list[Ticket]:
    return Ticket.query(Ticket.assignee == agent).order(-Ticket.created).fetch(50)


def my_tickets_in(team: str, agent: str) -> list[Ticket]:
    query = Ticket.query(Ticket.team == team, Ticket.assignee == agent)
    return query.order(-Ticket.created).fetch(50)


def waiting_for(team: str) -> list[Ticket]:
    return Ticket.query(Ticket.status == "waiting", Ticket.team == team).fetch(20)


def urgent() -> list[Ticket]:
    return Ticket.query(Ticket.status == "open").order(-Ticket.priority).fetch(20)


def tagged(tag: str) -> list[Ticket]:
    return Ticket.query(Ticket.tags == tag).order(-Ticket.created).fetch(50)


def thread(ticket: ndb.Key) -> list[Reply]:
    return Reply.query(ancestor=ticket).order(Reply.written).fetch(100)
