"""Declares the pages."""

import streamlit as st


def navigate() -> None:
    st.navigation(
        [
            st.Page("pages/analyze.py", title="Analyze", default=True),
            st.Page("pages/review.py", title="Review"),
            st.Page("pages/compare.py", title="Compare"),
            st.Page("pages/growth.py", title="Growth"),
            st.Page("pages/train.py", title="Train"),
        ]
    ).run()


if __name__ == "__main__":
    navigate()
