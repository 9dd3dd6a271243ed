from sqlalchemy import select

from callbox.features.speech.tables import Screening


def test_a_new_recording_does_not_rewrite_the_failed_screenings_of_earlier_ones(make_server):
    server = make_server(silero_path=None)
    ana = server.create_user("ana")
    project_id = ana.create_project()
    ana.add_member(project_id, server.create_user("bo"))

    def upload_and_list_screenings():
        ana.upload(project_id)
        server.run_jobs()
        with server.backend.read() as session:
            return session.execute(select(Screening.state, Screening.failed_at).order_by(Screening.recording_id)).all()

    [first] = upload_and_list_screenings()
    earlier, added = upload_and_list_screenings()
    assert (earlier, first.state, added.state) == (first, "unavailable", "unavailable")
