Dashboard = None
