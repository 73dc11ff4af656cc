"""How far a run's records have come on their way to the feeds."""

from sitemapper.store.database import Database
from sitemapper.store.rows import Delivery


def exported_in_order(db: Database, run: int) -> int:
    """Counts the exported records up to the first one that is still to be delivered."""
    sql = "SELECT MIN(id) FROM pages WHERE run = ? AND delivery = ?"
    first_pending = db.value(sql, run, int(Delivery.PENDING)) or 2**62
    sql = "SELECT COUNT(*) FROM pages WHERE run = ? AND delivery = ? AND id < ?"
    return int(db.value(sql, run, int(Delivery.EXPORTED), first_pending))
